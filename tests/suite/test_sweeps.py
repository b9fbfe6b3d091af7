import pytest

from support import cells, tiny_suite


def swept(sweep):
    found = cells(tiny_suite(f"methods: {{DRASRL: {{sweep: {{{sweep}}}}}}}"))
    return {cell.method: cell.setup.settings["reward"] for cell in found}


def test_draws_cover_their_ranges_and_more_of_them_leave_the_first_as_they_were():
    ranges = "reward.learning_rate: {log: [1e-6, 1e-2]}, reward.context: {uniform: [1, 3]}, reward.width: [8, 16]"
    many, few = swept(f"draws: 200, {ranges}"), swept(f"{ranges}, draws: 3")
    assert len(many) == 200 and list(many.items())[:3] == list(few.items())
    rates = sorted(settings["learning_rate"] for settings in many.values())
    assert 1e-6 <= rates[0] < 2e-6 and 5e-5 < rates[100] < 2e-4 and 5e-3 < rates[-1] <= 1e-2
    assert {(one["context"], one["width"]) for one in many.values()} == {(k, w) for k in (1, 2, 3) for w in (8, 16)}
    assert next(iter(few)).startswith("DRASRL draw=1 learning_rate=")


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ("reward.context: {uniform: [1, 3]}", "needs the number of settings to draw"),
        ("draws: 0, reward.context: [1]", "whole number above 0"),
        ("draws: 3", "beside the settings"),
        ("draws: 2, reward.min_gap: {log: [0, 1]}", "above 0"),
        ("draws: 2, reward.min_gap: {uniform: [1, 0]}", "LOW below HIGH"),
        ("draws: 2, reward.min_gap: {unifrom: [0, 1]}", "Did you mean 'uniform'"),
        ("draws: 1_000_000_000, reward.context: [1]", "the limit"),
    ],
)
def test_a_bad_sweep_is_refused(sweep, message):
    with pytest.raises(ValueError, match=message):
        swept(sweep)
