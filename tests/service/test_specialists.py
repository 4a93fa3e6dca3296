from tests.service.serving import serving
from tests.support import Script
from tests.test_stored_formats import restore

TENT = "Kobu Compact Polyester Tent, 2 Person, with Porch"


def test_specialists_answer_their_routes_and_other_fields_go_to_the_model():
    restore("specialists-1")
    script = Script.of(writes=[["", " Porch"]])
    specialists = ("--specialist", "tagger", "--specialist", "classifier")
    with serving(*script.flags, *specialists) as (_, client):

        def post(route, **body):
            return client.post(f"/v1/{route}", json={"texts": [TENT], **body}).json()["results"][0]

        assert post("extract", fields=["size"])["values"] == {"size": "2 Person"}
        assert post("categorize")["category"] == "Outdoors > Camping > Tents"
        assert not any(TENT in prompt for prompt in script.logged("prompt"))
        assert post("extract", fields=["extras"])["values"] == {"extras": "Porch"}
