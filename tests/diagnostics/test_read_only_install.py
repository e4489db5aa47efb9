import numba

from diagnostics.compiled import entry


def doubled(number):
    return 2 * number


def test_a_kernel_runs_where_no_folder_can_hold_its_compiled_code(monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_LOCATOR_CLASSES", "UserProvidedCacheLocator")
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    assert entry(doubled)(21) == 42
