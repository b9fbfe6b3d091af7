from pathlib import Path

import pytest

from episodes.demo_files import read

HEADER = "episode,obs_0,obs_1,action_0,reward\n"
CLEAN = HEADER + "0,0.5,1,0.25,1\n0,1.5,2,-0.5,2\n0,2.5,3,,\n1,3.5,4,3.0,4\n1,4.5,5,,\n"
OWN_HEADER = "run,x,speed,force,pay\n"
OWN_NAMES = {"episode": "run", "observations": ["x", "speed"], "actions": "force", "rewards": "pay"}

SAVED = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "Windows": lambda text: text.replace("\n", "\r\n"),
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", " , "),
    "empty rows": lambda text: text.replace("\n", "\n\n,,,,\n"),
    "trailing commas": lambda text: text.replace("\n", ",\n"),
    "a column of text": lambda text: text.replace("\n", ",12:00\n").replace("12:00", "timestamp", 1),
    "columns near our names": lambda text: text.replace("\n", ",1,2\n").replace("1,2", "stage,fraction", 1),
    "a title": lambda text: "My demonstrations, second try, by hand, on a Monday, late, tired\n\n" + text,
    "capitals": str.upper,
    "a typographic minus": lambda text: text.replace("-", "−"),
    "quotes": lambda text: "".join('"' + line.replace(",", '","') + '"\n' for line in text.splitlines()),
    "reversed columns": lambda text: "".join(",".join(line.split(",")[::-1]) + "\n" for line in text.splitlines()),
    "numpy.savetxt": lambda text: "# " + text,
}


def read_text(text, **options):
    Path("d.csv").write_bytes(text.encode())
    return read("d.csv", **options)


def assert_clean(demos):
    episodes = demos.recording.episodes
    assert episodes.storage.tolist() == [[0.5, 1], [1.5, 2], [2.5, 3], [3.5, 4], [4.5, 5]]
    assert episodes.actions.tolist() == [[0.25], [-0.5], [1]] and demos.returns.tolist() == [3, 4]


@pytest.mark.parametrize("way", SAVED)
def test_as_people_save_it(way):
    assert_clean(read_text(SAVED[way](CLEAN)))
    assert_clean(read_text(SAVED[way](CLEAN.replace(HEADER, OWN_HEADER)), map=OWN_NAMES))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace(HEADER, 'Episode,"OBS 0",Observation[1],Action,REWARD\n'),
        "".join(line.partition(",")[2] + "\n" for line in CLEAN.splitlines()),
        "obs0,obs1,act,rew,next_obs0,next_obs1,done\n0.5,1,.25,1,1.5,2,False\n1.5,2,-.5,2,2.5,3,True\n3.5,4,3,4,4.5,5,1",
        'obs,action,reward\n"[0.5, 1]",[0.25],1\n[1.5 2.],[-0.5],2\n"(2.5, 3)",,\n[3.5 4.],[3.],4\n[4.5 5.],,\n',
    ],
)
def test_other_ways_to_lay_it_out(text):
    assert_clean(read_text(text))


def test_observations_after_their_actions_may_follow_a_first_row_with_none():
    text = HEADER + "0,0.5,1,,\n0,1.5,2,0.25,1\n0,2.5,3,-0.5,2\n1,3.5,4,,\n1,4.5,5,3.0,4\n"
    assert_clean(read_text(text, observed="after"))
    with pytest.raises(ValueError, match=r"line 2.*demos\.observed=after"):
        read_text(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (CLEAN.replace("1.5", "abc"), "line 3, obs_0 is 'abc'"),
        (CLEAN.replace("-0.5", "(0.5)"), r"line 3, action_0 is '\(0.5\)'"),
        (CLEAN.replace("1.5", ""), "line 3, a cell of the observations is empty"),
        (CLEAN.replace("-0.5", "nan"), "line 3, a cell of the actions"),
        (CLEAN.replace("1.5", "1,5"), "line 3 has more cells"),
        (CLEAN.replace(",", ";").replace("1.5", "1,5"), "decimal mark is unclear"),
        (CLEAN.replace("obs_1", "obs_0"), "given twice"),
        (CLEAN.replace("obs_1", "obs_2"), "obs_1 is missing"),
        (CLEAN + "0,1,1,1,1\n", "line 7 is out of order"),
        (CLEAN.replace(HEADER, ""), "no header"),
        ("", "no header"),
        (HEADER, "no rows"),
    ],
)
def test_a_fault_gets_its_line_and_cause(text, cause):
    with pytest.raises(ValueError, match=cause):
        read_text(text)


def test_another_encoding_is_refused_with_the_way_on():
    Path("d.csv").write_text(CLEAN, encoding="utf-16")
    with pytest.raises(ValueError, match="Save it as CSV UTF-8"):
        read("d.csv")
