import sys

import pytest
from harness import BIN, ROOT

sys.path.append(str(ROOT / "Scripts"))
import interface


@pytest.mark.parametrize("name", interface.LISTS)
def test_the_interface_is_as_recorded_and_documented(name):
    listing, recorded = interface.LISTS[name](BIN), interface.recorded(name)
    assert sorted(recorded - set(listing)) == [], "users' programs depend on these, so they must stay"
    assert sorted(set(listing) - recorded) == [], "make these private, or promise them with `make interface`"
    assert [line for line, is_documented in listing.items() if not is_documented] == []
