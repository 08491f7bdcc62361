import pytest

from grasp_planner.lazy import exports


def test_a_dependency_that_breaks_on_import_is_named(tmp_path, monkeypatch):
    (tmp_path / "shelf").mkdir()
    (tmp_path / "shelf" / "broken.py").write_text("import math\nmath.Tracer")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(ImportError, match=r"shelf\.broken cannot be loaded: .*'Tracer'"):
        exports("shelf", broken=("thing",))("thing")
