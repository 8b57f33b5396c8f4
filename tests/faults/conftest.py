import charcnn_reference
import pytest
import small_world
from mock_hub import MockHub


@pytest.fixture(scope="session")
def world(buckler, tmp_path_factory):
    folder = small_world.write(tmp_path_factory.mktemp("faults"), buckler.path)
    charcnn_reference.CharCNN(123, 2, 4, 2).save(folder / "charcnn")
    models = ["--victim", folder / "victim", "--mlm", folder / "mlm"]
    guard = ["--input", folder / "clean.txt", "--output", folder / "guard.json"]
    buckler.run("calibrate", *models, *guard)
    return folder


@pytest.fixture(scope="session")
def hub(world):
    files = {path.name: path.read_bytes() for path in (world / "victim").iterdir()}
    with MockHub("owner/model", files) as server:
        yield server
