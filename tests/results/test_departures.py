from drasrl_bench.commands.report import known_departures
from drasrl_bench.plugins.registry import Registry
from drasrl_bench.results.departures import in_force
from drasrl_bench.results.files import read_results
from drasrl_bench.results.groups import group
from support import ROOT, made_up_result


def test_the_paper_suite_lists_what_it_changes_and_not_what_it_keeps():
    results, _ = read_results([ROOT / "results/reference/paper/HalfCheetah-v5/DRASRL"])
    values = {row[0]: row[1:3] for row in in_force(group(results.values()), known_departures(Registry()))}
    assert values["bc.hidden"] == ["256, 256, 256", "256, 256, 256, 256"]
    assert values["policy.horizon"] == ["125", "2,048"] and values["reward.unit_features"] == ["true", "false"]
    assert not values.keys() & {"policy.steps", "policy.init", "reward.weight_decay", "shaping.offset"}


def test_caution_is_no_departure_where_scored_demonstrations_turned_it_off():
    def listed(**fields):
        result = made_up_result(settings={"caution": {"doubt": 0, "tether": "auto"}}, **fields)
        return [row[0] for row in in_force(group([result]), known_departures(Registry()))]

    assert listed() == ["caution.tether"] and listed(feedback={"scored": 10}) == []
