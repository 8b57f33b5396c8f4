import gradient_reference
import pytest
import torch


@pytest.fixture(scope="session")
def table():
    return gradient_reference.Table(120, seed=1)


@pytest.fixture(scope="session")
def table_file(tmp_path_factory, table):
    return table.write(tmp_path_factory.mktemp("table") / "test.csv")


@pytest.fixture(scope="session")
def network(table):
    """Trained until it is right about most rows of the table."""
    network = gradient_reference.TableNetwork()
    optimizer = torch.optim.Adam(network.parameters(), 3e-3)
    for _ in range(40):
        optimizer.zero_grad()
        outputs = table.seen_by(network)(table.values)
        gradient_reference.plain_loss(*outputs, table.labels).backward()
        optimizer.step()
    return network


@pytest.fixture(scope="session")
def victim(tmp_path_factory, network):
    return network.save(tmp_path_factory.mktemp("victim") / "model")
