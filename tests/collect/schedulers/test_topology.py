from nodegauge_collect.schedulers.topology import read_paths


def test_a_dragonfly_gives_group_and_leaf():
    paths = read_paths(
        "SwitchName=all Switches=g[0-1]\n"
        "SwitchName=g0 Switches=s[0-1]  # comment\nSwitchName=g1 Switches=s2\n"
        "SwitchName=s0 Nodes=n[1-2]\nSwitchName=s1 \\\n Nodes=n[3-4]\nSwitchName=s2 Nodes=n5\n"
    )
    assert paths["n3"] == ("all", "g0", "s1")
    assert paths["n5"] == ("all", "g1", "s2")


def test_blocks_are_places_too():
    paths = read_paths(
        "BlockName=b1 BlockIndex=0 Nodes=n[1-2] BlockSize=2\n"
        "BlockName=b2 BlockIndex=1 Nodes=n[3-4] BlockSize=2\n"
    )
    assert paths == {"n1": ("b1",), "n2": ("b1",), "n3": ("b2",), "n4": ("b2",)}


def test_a_loop_in_the_file_ends():
    assert set(read_paths("SwitchName=a Switches=b\nSwitchName=b Switches=a Nodes=n1")["n1"]) == {
        "a",
        "b",
    }
