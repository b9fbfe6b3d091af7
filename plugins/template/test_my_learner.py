from drasrl_bench.checking import check_plugin
from my_learner import MyLearner


def test_it_passes_the_plugin_checks():
    check_plugin(MyLearner)
