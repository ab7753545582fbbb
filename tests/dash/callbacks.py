"""Calls Dash's callbacks over HTTP as a browser would, with any token or none."""

import httpx


def walk(tree):
    """Every dict in a JSON tree."""
    if isinstance(tree, dict):
        yield tree
    for child in (
        tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ()
    ):
        yield from walk(child)


def texts(tree):
    """The text of a tree of components."""
    if isinstance(tree, dict):
        return texts(tree["props"].get("children"))
    return " ".join(filter(None, map(texts, tree))) if isinstance(tree, list) else str(tree or "")


def of_class(tree, name):
    return [one for one in walk(tree) if name in one.get("props", {}).get("className", "").split()]


def figures(tree):
    return {one["id"]["name"]: one["figure"] for one in walk(tree) if "figure" in one}


class Viewer:
    def __init__(self, url, token):
        self.url = url
        cookies = {"nodegauge_session": token} if token else None
        self.http = httpx.Client(base_url=url, cookies=cookies, timeout=120, trust_env=False)
        every = self.http.get("/_dash-dependencies").json()
        self.callbacks = [one for one in every if not one["clientside_function"]]

    def call(self, callback, values, **options):
        """`values` holds what the browser would know, as {"ID.PROPERTY": value}."""

        def filled(wanted):
            return [
                []  # an id with a wildcard, which nothing on the page matches
                if one["id"].startswith("{")
                else one | {"value": values.get(f"{one['id']}.{one['property']}")}
                for one in wanted
            ]

        names = [] if callback.get("no_output") else callback["output"].strip(".").split("...")
        outputs = [dict(zip(("id", "property"), name.split(".", 1), strict=True)) for name in names]
        first = callback["inputs"][0]
        body = {
            "output": callback["output"],
            "outputs": outputs[0] if len(outputs) == 1 else outputs,
            "inputs": filled(callback["inputs"]),
            "state": filled(callback["state"]),
            "changedPropIds": [f"{first['id']}.{first['property']}"],
        }
        return self.http.post("/_dash-update-component", json=body, **options)

    def triggered_by(self, component):
        return next(one for one in self.callbacks if one["inputs"][0]["id"] == component)

    def page(self, path):
        """The blocks of a page, with its details."""
        first = self.call(self.triggered_by("address"), {"address.href": self.url + path})
        assert len(first.raise_for_status().content) < 1_000_000
        answer = first.json()["response"]
        blocks = answer["page"]["children"]
        if answer["drawn"]["data"]["details"]:
            rest = self.call(self.triggered_by("drawn"), {"drawn.data": answer["drawn"]["data"]})
            assert len(rest.raise_for_status().content) < 1_000_000
            blocks += rest.json()["response"]["details"]["children"]
        return blocks

    def act(self, path, action, **fields):
        """Submit a form, and give the notice that follows."""
        values = {
            "address.href": self.url + path,
            "submitted.data": {"action": action, "fields": fields},
        }
        answer = self.call(self.triggered_by("submitted"), values).raise_for_status().json()
        return answer["sideUpdate"]["notices"]["sendNotifications"][0]["message"]
