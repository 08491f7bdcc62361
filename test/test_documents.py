from dataclasses import dataclass

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from grasp_planner.documents import read_document
from grasp_planner.errors import InputError
from grasp_planner.options import Options, option


@dataclass(frozen=True, kw_only=True)
class Sample(Options):
    mass: float = option(1.0, "Mass.", above=0)
    count: int = option(1, "Count.", low=1, high=20)
    firm: bool = option(False, "Firm.")
    model: str = option("soft", "Model.", choices=["soft", "soft_elliptic"])
    axis: tuple[float, ...] = option((0.0, 0.0, 1.0), "Axis.", length=3)


CLEAN = "mass: 0.005\ncount: 10\nfirm: true\nmodel: soft_elliptic\naxis: [1, 0, 0]\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    file = tmp_path_factory.mktemp("documents") / "sample.yaml"

    def read_sample(content):
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_document(file).options(Sample)

    return read_sample


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32")),
        ("# café\n" + CLEAN).encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("0.005", "5e-3").replace("10", "010"),
        "---\nMass: '0.005'\nCOUNT: 10.0\nfirm: Yes\nmodel: Soft-Elliptic\naxis: ['1', 0, 0]\n---\n",
        '{"mass": 5e-3, "count": 10, "firm": true, "model": "soft_elliptic", "axis": [1, 0, 0],}',
        '// a\n{"mass": 5e-3, // kg\n /* b\n */ "count": 10, "firm": true, '
        '"model": "soft_elliptic", "axis": [1, 0, 0]}',
        "count: &n 10\nmass:\t0.005\nfirm: &n 1\nmodel: soft_elliptic\naxis: [*n, 0, 0]",
        "<<: {mass: 0.005, count: 3}\n" + CLEAN.split("\n", 1)[1],
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, content):
    assert read(content) == Sample(mass=0.005, count=10, firm=True, model="soft_elliptic", axis=(1, 0, 0))


BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("count: 2\nmas: 1", "line 2.*did you mean 'mass'"),
        ("mass: 1\nmass: 2", "line 2.*twice"),
        ("mass: 1\nMass: 2", "line 2.*twice"),
        ('{"mass": 1,\n"mass": 2}', "line 2.*twice"),
        ('{"mass": 1, // kg\n"mass": 2}', "line 2.*twice"),
        ('{/* a\n */ "count": 2,\n"model": "a // b"}', "line 3.*'a // b'"),
        ("mass: 0,5", "line 1.*write 0.5"),
        ("{mass: 0,5}", "line 1.*write 0.5"),
        ("mass: .nan", "expected a number"),
        ('{"mass": NaN}', "finite"),
        ("mass: -1", "above 0"),
        ("count: 2.5", "whole number"),
        ("axis: [0,5, 0, 0]", "expected 3 values"),
        ("mass: 1\n---\nmass: 2", "second document"),
        ("", "empty"),
        pytest.param("[" * 100_000, "nested deeper", id="deep-json"),
        pytest.param("mass: " + "[" * 40 + "]" * 40, "nested deeper", id="deep-yaml"),
        pytest.param("mass: " + "[" * 100_000, "nest", id="very-deep-yaml"),
        pytest.param(BOMB, "aliases expand", id="bomb"),
        ("mass: &a [*a]", "anchor"),
    ],
)
def test_a_mistake_is_named_with_its_file(read, content, message):
    with pytest.raises(InputError, match=f"sample.yaml.*{message}"):
        read(content)


def test_an_oversized_file_is_refused(read):
    with pytest.raises(InputError, match="limit of 16 MiB"):
        read("# " + "x" * 2**24)


@settings(max_examples=300)
@given(
    st.integers(0, len(CLEAN)),
    st.integers(0, 9),
    st.binary(max_size=4) | st.text("[]{}&*!,:-?'\"\n\t <").map(str.encode),
)
@example(0, 0, b"\n\n")
@example(5, 0, b"\t")
def test_a_damaged_file_reads_or_raises_our_error(read, may_refuse, at, cut, inserted):
    with may_refuse(unless=(at, cut, inserted) in [(0, 0, b"\n\n"), (5, 0, b"\t")]):
        assert read(CLEAN.encode()[:at] + inserted + CLEAN.encode()[at + cut :]).mass > 0
