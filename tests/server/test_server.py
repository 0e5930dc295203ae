"""The HTTP API, on a real server."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from samples import colours, counts, digits, encoded, files_of, serving
from starlette.testclient import TestClient

from brickwork import Model
from brickwork.server import guard
from brickwork.server.app import create_app
from brickwork.server.live import LiveModel


def upload(images):
    return [("files", (f"{index}.png", encoded(image))) for index, image in enumerate(images)]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served") / "model"
    with serving(folder) as address, httpx.Client(base_url=address, trust_env=False, timeout=60) as client:
        yield client, Model(folder)


@pytest.fixture
def served(running, folders):
    shutil.rmtree(running[1].path, ignore_errors=True)
    running[1].assemble(folders / "model")
    return running


def test_a_new_model_is_taught_asked_renamed_and_emptied(served, cli, folders):
    client, model = served
    shutil.rmtree(model.path)
    assert client.get("/api/labels").json() == []
    assert client.post("/api/predict", files=upload(digits(0))).status_code == 409
    for label, digit in (("a/b", 0), ("猫", 1)):
        assert client.post("/api/learn", data={"label": label}, files=upload(digits(digit))).status_code == 200
    assert client.get("/api/labels").json() == cli("list", model.path, "--json").json()
    answers = client.post("/api/predict", files=upload([digits(1)[0], digits(0)[0]])).json()
    assert [(each["source"], each["label"]) for each in answers] == [("0.png", "猫"), ("1.png", "a/b")]
    assert answers[0].keys() == cli("predict", model.path, folders / "test", "--json").lines()[0].keys()
    assert client.patch("/api/labels", params={"label": "猫", "to": "a/b"}).status_code == 409
    assert client.patch("/api/labels", params={"label": "猫", "to": "cat"}).status_code == 200
    assert client.delete("/api/labels", params={"label": "a/b"}).status_code == 200
    assert client.delete("/api/labels", params={"label": "a/b"}).status_code == 404
    assert model.labels == ["cat"]


def test_changes_from_outside_appear_at_once(served):
    client, model = served
    assert client.post("/api/predict", files=upload(digits(7, 0, 1))).json()[0]["label"] != "7"
    model.learn(digits(7), label=7)
    assert client.post("/api/predict", files=upload(digits(7, 0, 1))).json()[0]["label"] == "7"


def test_bricks_go_down_and_come_up(served):
    client, model = served
    before, brick = files_of(model), client.get("/api/bricks", params={"label": "2"}).content
    model.remove(2)
    assert client.post("/api/bricks", files={"files": ("../x.brick", brick)}).status_code == 200
    assert files_of(model) == before
    model.learn(digits(2, 50, 55), label=2, replace=True)
    assert client.post("/api/bricks", files={"files": ("x.brick", brick)}).status_code == 409
    client.post("/api/bricks", params={"combine": True}, files={"files": ("x.brick", brick)})
    assert counts(model)["2"] == 25


@pytest.mark.parametrize("route", ["predict", "learn", "bricks"])
def test_a_bad_file_gets_a_400_that_names_it(served, route):
    client, model = served
    before = files_of(model)
    fields = {"label": "x"} if route == "learn" else {}
    response = client.post(f"/api/{route}", data=fields, files={"files": ("holiday.txt", b"hello there")})
    assert response.status_code == 400
    assert "holiday.txt" in response.json()["detail"]
    assert client.post(f"/api/{route}", data=fields | {"files": "text"}).status_code == 422
    assert files_of(model) == before


@pytest.mark.parametrize(
    "headers",
    [{"Host": "shop.example"}, {"Origin": "http://shop.example"}, {"Origin": "null"}, {"Sec-Fetch-Site": "cross-site"}],
)
def test_another_site_cannot_use_the_api(served, headers):
    client, model = served
    assert client.delete("/api/labels", params={"label": "0"}, headers=headers).status_code == 403
    assert "0" in model.labels


def test_the_documentation_lists_every_route(served):
    client, _ = served
    assert client.get("/health").json() == {"status": "ok"}
    page = client.get("/docs").text
    assert all(path in page for path in client.get("/openapi.json").json()["paths"])


def test_predictions_go_on_while_labels_come_and_go(served):
    client, model = served

    def churn():
        for number in range(12):
            client.post("/api/learn", data={"label": f"n{number}"}, files=upload(digits(9))).raise_for_status()
            if number % 2:
                client.delete("/api/labels", params={"label": f"n{number}"}).raise_for_status()

    with ThreadPoolExecutor(9) as pool:
        churning = pool.submit(churn)
        answers = pool.map(lambda _: client.post("/api/predict", files=upload(digits(0, 0, 1))).json(), range(120))
        assert {answer[0]["label"] for answer in answers} == {"0"}
        churning.result()
    assert model.labels[5:] == [f"n{number}" for number in range(0, 12, 2)]


def test_requests_at_the_same_time_each_get_their_own_answer(served):
    client, _ = served

    def ask(number):
        content = b"no image" if number % 7 == 0 else encoded(digits(number % 5, 0, 1)[0])
        return client.post("/api/predict", params={"top": 1 + number % 2}, files={"files": (f"{number}.png", content)})

    with ThreadPoolExecutor(8) as pool:
        responses = list(pool.map(ask, range(120)))
    for number, response in enumerate(responses):
        if number % 7 == 0:
            assert response.status_code == 400
            assert response.json()["detail"].startswith(f"{number}.png")
        else:
            [answer] = response.json()
            assert (answer["source"], answer["label"]) == (f"{number}.png", str(number % 5))
            assert len(answer["top"]) == 1 + number % 2


def test_a_busy_server_shows_each_change_once_it_has_answered(served):
    client, _ = served
    finished = threading.Event()

    def nearest():
        return client.post("/api/predict", files=upload(digits(7, 0, 1))).json()[0]["label"]

    def keep_asking():
        while not finished.is_set():
            nearest()

    with ThreadPoolExecutor(3) as pool:
        asking = [pool.submit(keep_asking) for _ in range(3)]
        try:
            for _ in range(6):
                client.post("/api/learn", data={"label": "7"}, files=upload(digits(7))).raise_for_status()
                assert nearest() == "7"
                client.delete("/api/labels", params={"label": "7"}).raise_for_status()
                assert nearest() != "7"
        finally:
            finished.set()
    assert [each.exception() for each in asking] == [None] * 3


def test_a_change_in_progress_hides_only_itself(model):
    live = LiveModel(model)

    def nearest(digit):
        with live.answering() as predictor:
            return next(predictor.predict_each(digits(digit, 0, 1))).label

    with live.changing("learn", "7"):
        model.learn(digits(7), label=7)
        assert nearest(7) != "7"
        model.learn(digits(8), label=8)
        assert nearest(8) == "8"
    assert nearest(7) == "7"
    model.remove(7)
    model.learn(digits(7), label=7)
    with live.changing("learn", "7"):
        model.undo()
        assert nearest(7) != "7"


def test_a_token_and_read_only(model):
    client = TestClient(create_app(model, token="secret", read_only=True))
    assert client.get("/api/labels").status_code == 401
    assert client.get("/api/labels", headers={"Authorization": "Bearer wrong"}).status_code == 401
    client.headers["Authorization"] = "Bearer secret"
    assert client.post("/api/predict", files=upload(digits(0))).status_code == 200
    before, asking = model.version, {"predict", "inspect", "sort", "groups", "previews", "folders", "offers"}
    asking |= {"find", "count", "frames", "ids", "holders", "parts", "suggestions", "passing", "alike", "boxes"}
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        for method in methods if path != "/health" else ():
            assert client.request(method, path, headers={"Authorization": ""}).status_code == 401
            changes = method != "get" and path.removeprefix("/api/") not in asking
            assert (client.request(method, f"{path}?label=0&to=x").status_code == 403) == changes
    assert model.version == before


def test_examples_are_shown_moved_forgotten_and_brought_back(served):
    client, model = served
    client.patch("/api/model", params={"thumbnails": True})
    step = client.post("/api/learn", data={"label": "0"}, files=upload(digits(1, 50, 51))).json()["step"]
    before, wrong = files_of(model), client.get("/api/examples", params={"label": "0"}).json()[0]
    assert (wrong["name"], wrong["looks_like"]) == ("0.png", "1")
    picture = {"label": "0", "id": wrong["id"]}
    assert client.get("/api/thumbnails", params=picture).content.startswith(b"\xff\xd8")
    client.patch("/api/examples", params={"id": wrong["id"], "to": "1"})
    assert (counts(model)["0"], counts(model)["1"]) == (20, 21)
    assert client.get("/api/thumbnails", params=picture).status_code == 404
    assert client.delete("/api/examples", params={"id": "0.png"}).status_code == 400
    client.delete("/api/examples", params={"id": wrong["id"]})
    client.post("/api/undo", params={"to": step})
    assert files_of(model) == before
    assert client.get("/api/history").json()[-1]["version"] == client.get("/api/model").json()["version"]


def test_a_pile_sent_in_parts_is_grouped_as_one(served):
    client, _ = served
    rows = [row for digit in (7, 6, 7) for row in client.post("/api/sort", files=upload(digits(digit))).json()]
    unknown = {at: row["vector"] for at, row in enumerate(rows) if row["status"] == "unknown"}
    groups = client.post("/api/groups", params={"groups": 2}, json={"vectors": list(unknown.values())}).json()
    assert groups == [2 if 10 <= at < 20 else 1 for at in unknown]
    assert set(groups) == {1, 2}
    assert client.post("/api/groups", json={"vectors": ["?", "abc"]}).status_code == 400


def test_the_size_limit_holds_without_a_stated_length(model, monkeypatch):
    monkeypatch.setattr(guard, "UPLOAD_BYTES", 5000)
    client = TestClient(create_app(model), base_url="http://localhost")
    assert client.post("/api/predict", files={"files": ("big.png", bytes(6000))}).status_code == 413
    parts = [b'--b\r\nContent-Disposition: form-data; name="files"; filename="big.png"\r\n\r\n', *[bytes(1000)] * 9]
    response = client.post(
        "/api/predict", content=iter(parts), headers={"Content-Type": "multipart/form-data; boundary=b"}
    )
    assert response.status_code == 413


def test_a_wrong_address_and_a_wrong_method_are_told_apart(served):
    client, _ = served
    assert (client.post("/api/predcit").status_code, client.get("/api/predict").status_code) == (404, 405)


@pytest.mark.parametrize(
    ("method", "path", "body", "name"),
    [
        ("DELETE", "labels?label=0&dry_run=true", {}, "dry_run"),
        ("DELETE", "labels?label=0&label=1", {}, "label"),
        ("POST", "learn", {"data": {"label": "0", "move": "true"}, "files": upload(digits(1, 0, 1))}, "move"),
        ("POST", "folders", {"json": {"paths": [], "split": "train"}}, "split"),
    ],
)
def test_an_unknown_field_is_refused(served, method, path, body, name):
    client, model = served
    before = model.version
    response = client.request(method, f"/api/{path}", **body)
    assert response.status_code == 422
    assert (response.json()["code"], response.json()["fields"]) == ("bad_field", {"names": [name]})
    assert model.version == before


def test_every_answer_names_the_version_and_every_error_its_code(served):
    client, model = served
    for path, methods in client.get("/openapi.json").json()["paths"].items():
        for method in methods if path.startswith("/api/") else ():
            response = client.request(method, f"{path}?label=0" if method == "get" else path)
            assert response.headers["Brickwork-Model-Version"] == model.version, path
            assert response.is_success or response.json().keys() == {"detail", "code", "fields"}, path
    model.learn(digits(0), label=0)
    for route in ("predict", "sort"):
        response = client.post(f"/api/{route}", files=upload(digits(0, 0, 1)))
        assert response.json()[0]["version"] == response.headers["Brickwork-Model-Version"] == model.version
    assert client.delete("/api/labels?label=Kiwi").json()["fields"] == {"label": "Kiwi"}


def test_a_change_gives_its_own_step_even_if_another_writer_follows_at_once(model, monkeypatch):
    remove = model.remove

    def remove_and_be_overtaken(*labels, **options):
        outcome = remove(*labels, **options)
        Model(model.path).rename(1, "one")
        return outcome

    monkeypatch.setattr(model, "remove", remove_and_be_overtaken)
    answer = TestClient(create_app(model), base_url="http://localhost").delete("/api/labels?label=0").json()
    assert answer["removed"] == ["0"]
    assert [step.action for step in model.log() if step.step == answer["step"]] == ["remove"]


def test_one_bad_picture_among_many_teaches_a_patch_model_nothing(tiny_encoder):
    model = Model("line", encoder=tiny_encoder)
    model.learn(colours((99, 99, 99), 2), "plate", method="patches", settings={"detail": 64})
    before = files_of(model), model.log()
    files = [*upload(colours((99, 99, 99), 40, seed=1)), ("files", ("cut.png", encoded(colours((9, 9, 9))[0])[:200]))]
    response = TestClient(create_app(model), base_url="http://localhost").post(
        "/api/learn", data={"label": "plate"}, files=files
    )
    assert (response.status_code, response.json()["fields"]["source"]) == (400, "cut.png")
    assert (files_of(model), model.log()) == before
