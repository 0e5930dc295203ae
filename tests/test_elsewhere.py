"""Windows, GPUs, shared folders and forks. What this machine lacks is simulated."""

import errno
import mimetypes
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from samples import BRICKWORK, ROOT, colours, digits, encoded, run_python, write
from starlette.testclient import TestClient

from brickwork import BrickworkError, Model
from brickwork.base import workers
from brickwork.encoders import devices
from brickwork.server.app import create_app

forks = pytest.mark.skipif(not hasattr(os, "fork"), reason="this system does not fork")


def test_a_writer_waits_for_a_reader_that_has_the_file_open(model, monkeypatch):
    refusals = []

    def refusing(operation):
        def refuse_twice(*paths):
            if str(paths[-1]).endswith(".brick") and refusals.count(paths) < 2:
                refusals.append(paths)
                raise PermissionError(errno.EACCES, "The process cannot access the file")
            operation(*paths)

        return refuse_twice

    for name in ("replace", "unlink"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    model.learn(digits(1, 50, 51), label=1)
    model.rename(2, "two")
    model.remove(3)
    assert (model.labels, len(refusals)) == (["0", "1", "4", "two"], 8)


def test_scripts_are_served_as_scripts_whatever_the_system_says(model, monkeypatch):
    mimetypes.init()
    monkeypatch.setitem(mimetypes.types_map, ".js", "text/plain")
    assert mimetypes.guess_type("main.js")[0] == "text/plain"
    client = TestClient(create_app(model), base_url="http://localhost")
    types = [client.get(path).headers["content-type"].split(";")[0] for path in ("/", "/main.js", "/layout.css")]
    assert types == ["text/html", "text/javascript", "text/css"]


def test_csv_is_utf8_under_any_code_page(model, monkeypatch):
    model.rename(0, "猫")
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert (
        ",猫,"
        in subprocess.check_output([*BRICKWORK, "predict", "model", write("a.png", digits(0)[0]), "--csv"]).decode()
    )


def test_suggested_commands_suit_cmd_exe(monkeypatch):
    model = Model("my shop & more")
    with monkeypatch.context() as patch, pytest.raises(BrickworkError) as refusal:
        patch.setattr("brickwork.base.advice.sys", type("Windows", (), {"platform": "win32"}))
        model.predict([])
    assert str(refusal.value).endswith('brickwork learn "my shop & more" SOURCE')


@pytest.mark.torch
def test_a_gpu_that_pytorch_cannot_use_leaves_the_work_to_the_processor(tiny_encoder, monkeypatch, caplog):
    import torch

    def too_old(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(devices, "_DRIVERS", [os.devnull])
    monkeypatch.setattr(devices, "_best", devices._best.__wrapped__)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", too_old)
    assert Model("model", encoder=tiny_encoder).learn(colours((9, 9, 9)), label="a").changes[0].added == 4
    assert "no kernel image" in caplog.text
    with pytest.raises(BrickworkError, match="no kernel image"):
        Model("model", device="cuda").predict(colours((9, 9, 9)))


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid(), reason="only root can become another account")
def test_a_second_account_can_change_a_shared_model():
    program = """
import os, sys, numpy, brickwork
model, pictures = brickwork.Model(sys.argv[1]), numpy.random.default_rng(0).integers(0, 255, (4, 28, 28), "u1")
model.learn(pictures[:2], "a")
model.learn(pictures[2:3], "a")
os.setgid(65534), os.setuid(65534)
model.learn(pictures[3:], "a")
model.rename("a", "b")
print(model.labels)
"""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        assert run_python(program, folder) == "['b']\n"


@forks
def test_a_file_system_without_locks_is_named(cli, model, monkeypatch):
    def no_locks(*_):
        raise OSError(errno.ENOLCK, "No locks available")

    monkeypatch.setattr("fcntl.flock", no_locks)
    message = cli("remove", "model", 1).err
    assert "NFS" in message
    assert "space" not in message


@forks
def test_forked_processes_read_one_archive_at_once(model):
    with zipfile.ZipFile("photos.zip", "w") as archive:
        for index in range(600):
            archive.writestr(f"{index}.bmp", encoded(colours((99, 99, 99), 1, index)[0], "BMP"))
    # In a fresh process, since this one has the threads of browsers and clusters, whose locks a fork would copy.
    program = """
import multiprocessing, brickwork
def unreadable(_):
    return sum(not hasattr(answer, "label") for answer in brickwork.Model("model").predict_each("photos.zip"))
first = unreadable(0)
with multiprocessing.get_context("fork").Pool(4) as pool:
    print(first, *pool.map_async(unreadable, range(4)).get(120))
"""
    assert run_python(program) == "0 0 0 0 0\n"


@forks
def test_a_forked_process_encodes_and_exits(tiny_encoder):
    program = """
import os, signal, sys, numpy, brickwork
model, picture = brickwork.Model("model", encoder=sys.argv[1]), numpy.eye(50)
before = model.encode(picture)[0]
if os.fork():
    print(os.wait()[1])
else:
    signal.alarm(60)
    print(model.encode(picture)[0] @ before > 0.999)
"""
    assert run_python(program, tiny_encoder).split() == ["True", "0"]


def test_a_stalled_upload_does_not_keep_the_server_up(model):
    command = [*BRICKWORK, "serve", "model", "--port", "0", "--no-token"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = int(re.search(r":(\d+) ", server.stdout.readline())[1])
            with socket.create_connection(("127.0.0.1", port)) as stalled:
                stalled.sendall(
                    b"POST /api/predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 999\r\nExpect: 100-continue\r\n"
                    b"Content-Type: multipart/form-data; boundary=b\r\n\r\n"
                )
                assert b"100 Continue" in stalled.recv(99)
                server.terminate()
                assert "Traceback" not in server.communicate(timeout=60)[1]
        finally:
            server.kill()


@pytest.mark.parametrize(
    "arguments",
    ["learn new a.png --label a --method gradient", "predict model a.png --device cuda", "paper --data d --out o"],
)
def test_without_pytorch_whatever_needs_it_names_the_extra(cli, model, monkeypatch, arguments):
    write("a.png", digits(0)[0])
    monkeypatch.setitem(sys.modules, "torch", None)
    assert cli(*arguments.split()).err.strip().endswith(('pip install ".[torch]"', 'pip install ".[paper]"'))


def test_without_pytorch_another_encoder_names_the_extra(cli, tiny_encoder, monkeypatch):
    config = Path(shutil.copytree(tiny_encoder, "weights"), "config.json")
    config.write_text(config.read_text().replace("dinov2", "vit"))
    monkeypatch.setitem(sys.modules, "torch", None)
    assert (
        "torch extra" in cli("learn", "new", write("a.png", digits(0)[0]), "--label", "a", "--encoder", "weights").err
    )


def test_the_kubernetes_recipe_launches_programs_that_exist():
    pytest.importorskip("distributed")
    launched = re.findall(r'\["dask", "(\w+)"', (ROOT / "docs" / "cluster.md").read_text(encoding="utf-8"))
    assert sorted(launched) == ["scheduler", "worker"]
    for name in launched:
        subprocess.run([sys.executable, "-m", "dask", name, "--help"], check=True, capture_output=True)


def test_threads_that_all_make_the_first_call_of_the_runtime_do_not_deadlock():
    program = """
import faulthandler, threading, numpy
from concurrent.futures import ThreadPoolExecutor
from brickwork.encoders.networks.runtimes import Tuned
(tuned := Tuned(lambda tokens: [tokens * 2], (None, 4), "float32")).compile()
faulthandler.dump_traceback_later(20, exit=True)
together = threading.Barrier(8)
def call(_):
    together.wait()
    return tuned(numpy.ones((1, 3, 4), "float32"))[0].sum()
print(sum(ThreadPoolExecutor(8).map(call, range(8))))
"""
    assert {float(run_python(program)) for _ in range(6)} == {192}  # The race is lost about every second time.


def test_a_runtime_that_does_not_load_gives_way_to_numpy(tiny_encoder):
    write("broken/openvino/__init__.py", b"raise ImportError('libtbb.so.12: cannot open shared object file')")
    program = """
import platform, sys, numpy, brickwork
sys.path.insert(0, "broken")
platform.machine = lambda: "x86_64"
outcome = brickwork.Model("model", encoder=sys.argv[1]).learn([numpy.eye(50)], "a")
print(outcome.changes[0].added, outcome.notices[0].code)
"""
    assert run_python(program, tiny_encoder).split() == ["1", "runtime_unusable"]


@pytest.mark.parametrize(
    ("system", "machine", "runtime"),
    [
        ("linux", "x86_64", "openvino"),
        ("linux", "aarch64", "onnxruntime"),
        ("darwin", "x86_64", "onnxruntime"),
        ("darwin", "arm64", "onnxruntime"),
        ("win32", "AMD64", "openvino"),
        ("win32", "ARM64", "onnxruntime"),
    ],
)
def test_the_plain_install_brings_one_runtime_and_no_pytorch(system, machine, runtime):
    environment = {"sys_platform": system, "platform_machine": machine, "extra": ""}
    required = map(Requirement, metadata.requires("brickwork"))
    names = {need.name for need in required if not need.marker or need.marker.evaluate(environment)}
    assert names & {"openvino", "onnxruntime", "torch", "transformers"} == {runtime}


def test_a_command_keeps_to_a_limit_on_cores(model, folders, monkeypatch):
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")  # It is counted together with a container's limit.
    for name in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    program = f"""
import contextlib, threading, threadpoolctl
from brickwork.cli import main
with contextlib.suppress(SystemExit):
    main(["predict", "model", {str(folders / "test")!r}])
assert [thread.name for thread in threading.enumerate() if "brickwork" in thread.name] == ["brickwork-worker_0"]
assert {{pool["num_threads"] for pool in threadpoolctl.threadpool_info()}} == {{1}}
"""
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)


def test_work_that_the_workers_hand_out_in_turn_does_not_deadlock():
    def total(count):
        return sum(workers.map_ahead(abs, range(count)))

    assert list(workers.map_ahead(total, [4] * 100)) == [6] * 100


@pytest.mark.torch
@pytest.mark.parametrize("fault", ["none", "wrong numbers", "a crash"])
def test_a_gpu_must_prove_itself(monkeypatch, tiny_encoder, fault):
    """PyTorch's name `cpu:0` takes the GPU's path."""
    from brickwork.encoders.networks.torch_backbone import TorchBackbone

    run, calls = TorchBackbone.__call__, []

    def faulty(backbone, pixels):
        calls.append(len(pixels))
        if fault == "a crash":
            raise RuntimeError("the driver has gone")
        return run(backbone, -pixels if fault == "wrong numbers" else pixels)

    monkeypatch.setattr(TorchBackbone, "__call__", faulty)
    monkeypatch.setattr(devices, "_best", lambda: "cpu:0")
    outcome = Model("model", encoder=shutil.copytree(tiny_encoder, "own")).learn(colours((200, 30, 30)), "red")
    assert [notice.code for notice in outcome.notices] == ([] if fault == "none" else ["gpu_unusable"])
    assert (4 in calls) == (fault == "none")
