import pytest


@pytest.fixture
def scripted_location(request, location, server_for):
    """A location whose store can score under any α and measure."""
    store = request.node.callspec.params["location"]
    if store != "embedded" and not server_for(store).has_painless:
        pytest.skip("this build of the engine has no Painless")
    return location
