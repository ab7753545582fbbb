import pytest

from nodegauge.cli.answers import read
from nodegauge.model.errors import Refused
from nodegauge.model.upload import UploadReceipt


def test_a_field_that_a_later_server_adds_is_passed_over():
    assert read(UploadReceipt, {"id": 3, "status": "done", "new": 1}) == UploadReceipt(3, "done")


def test_an_answer_of_another_release_is_refused_with_the_fix():
    with pytest.raises(Refused, match=r'at "status"; use the `nodegauge` of the server'):
        read(UploadReceipt, {"id": 3})
