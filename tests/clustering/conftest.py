import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(scope="module", autouse=True)
def _one_thread():
    """On a busy machine, scikit-learn's spinning threads make it a hundred times slower."""
    with threadpool_limits(1):
        yield
