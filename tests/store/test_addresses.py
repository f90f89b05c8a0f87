"""What `web.store` is taken for."""

import pytest

from ensemble.errors import InputError
from stream.settings import load_settings
from stream.store import open_store


@pytest.mark.parametrize("address", ["search1:9200", "search1:9200,search2:9200/polarity"])
def test_an_address_without_its_scheme_makes_no_file(address, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="with http:// or https://"):
        open_store(load_settings(web={"store": address}), "write")
    assert not any(tmp_path.iterdir())

    for spelling in (f"./{address}", address):
        open_store(load_settings(web={"store": spelling}), "write").close()
    assert (tmp_path / address).is_file()
