import json
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from grasp_planner.errors import InputError
from grasp_planner.mechanics import score_batch
from grasp_planner.mechanics.grasp_file import read_grasp_file

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
CLEAN = (EXAMPLES / "pinch.yaml").read_text()
AS_JSON = json.dumps(yaml.safe_load(CLEAN), indent=1)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("files") / "grasps.yaml"

    def write_and_read(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_grasp_file(path)

    return write_and_read


def meaning(file):
    arrays = {
        name: np.asarray(value).tolist()
        for part in (file.batch, file.load)
        for name, value in vars(part).items()
    }
    return file.ids, file.options, file.warnings, arrays


@pytest.mark.parametrize(
    "variant",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.encode("utf-16"),
        "version: 1\n" + CLEAN,
        CLEAN.replace("0.005", "5e-3"),
        CLEAN.replace("0.5", '"0.5"'),
        CLEAN.replace("soft", "Soft").replace("normal:", "Normal:").replace("object", "OBJECT"),
        CLEAN.replace("[1, 0, 0]", "[250, 0, 0]"),
        AS_JSON,
        AS_JSON.replace("0.005", '"5e-3"').replace('"id"', '"ID"'),
        AS_JSON.replace('"soft"', '" SOFT"'),
    ],
    ids=range(10),
)
def test_a_file_means_the_same_however_it_was_saved(read, variant):
    assert meaning(read(variant)) == meaning(read(CLEAN))


@pytest.mark.parametrize(("text", "old"), [(CLEAN, "centred"), (AS_JSON, '"centred"')])
def test_an_id_may_be_a_number(read, text, old):
    assert read(text.replace(old, "7")).ids[0] == "7"


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        (
            "friction: 0.5",
            "fricton: 0.5",
            r"line 9: candidates\[0\].contacts\[0\].fricton: .*mean 'friction'",
        ),
        ("torsion: 0.005", "torsion: 0.005, torsion: 1", "line 9: the key 'torsion' appears twice"),
        ("friction: 0.5", "friction: 0,5", "line 9: .*decimal comma; write 0.5"),
        ("[-0.05, 0, 0]", "[-0,05, 0, 0]", "line 9: .*not a comma"),
        ("model: soft", "model: sotf", "line 9: .*mean 'soft'"),
        ("model: soft", "model: line", "line 9: .*takes 2 vertices"),
        ("[1, 0, 0]", "[0, 0, 0]", "line 9: .*normal must not be zero"),
        ("mass: 0.5", "mass: -1", "line 2: object.mass: must be at least 0"),
        ("mass: 0.5", "mass: 500 g", "line 2: .*no unit"),
        ("max_normal_force", "max_force", "line 4: .*mean 'max_normal_force'"),
        ("load:", "version: 2\nnew_key: 1\nload:", "version 1 only"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_line(read, old, new, complaint):
    with pytest.raises(InputError, match=f"grasps.yaml: .*{complaint}"):
        read(CLEAN.replace(old, new, 1))


@pytest.mark.parametrize("value", ["NaN", "-1", "true", "1e999", "[0.5]", "9" * 400])
def test_json_numbers_are_checked_too(read, value):
    with pytest.raises(InputError, match=r"candidates.*(friction|number)"):
        read(AS_JSON.replace('"friction": 0.5', f'"friction": {value}', 1))


def test_guesses_and_repeated_ids_are_warned_of(read):
    warnings = read(CLEAN.replace(", friction: 0.5}", "}").replace("off_centre", "centred")).warnings
    assert "the id 'centred'" in warnings[0] and "not given for 2 contacts" in warnings[1]


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


junk = st.recursive(
    st.none()
    | st.booleans()
    | st.floats()
    | st.integers()
    | st.text(max_size=5)
    | st.sampled_from(["line", "1e9"]),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.sampled_from(["id", "normal", "x"]), inner)
    ),
    max_leaves=5,
)


@settings(max_examples=300)
@given(
    st.sampled_from(["pinch.yaml", "stance.yaml"]), st.integers(0, 10**6), junk | st.floats(), st.booleans()
)
def test_any_changed_value_is_scored_or_refused(read, may_refuse, name, where, value, as_json):
    document = yaml.load((EXAMPLES / name).read_text(), yaml.CSafeLoader)
    holder, key = (options := list(places(document)))[where % len(options)]
    holder[key] = value
    with may_refuse(naming="grasps.yaml: "):
        file = read(json.dumps(document) if as_json else yaml.dump(document, Dumper=yaml.CSafeDumper))
        scores = score_batch(file.batch, file.load, file.options)
        assert not np.isnan([scores.required_force, scores.epsilon]).any()


@given(st.integers(0, len(CLEAN)), st.integers(0, 20), st.binary(max_size=4))
@example(0, 0, b"\r\n")
def test_any_damaged_file_is_read_or_refused(read, may_refuse, start, length, inserted):
    damaged = CLEAN.encode()[:start] + inserted + CLEAN.encode()[start + length :]
    with may_refuse(unless=damaged.lstrip(b"\r\n") == CLEAN.encode(), naming="grasps.yaml: "):
        assert len(read(damaged).batch)
