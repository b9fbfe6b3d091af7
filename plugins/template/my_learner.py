"""A reward learner: a network on single steps, trained to rank pairs of snippets by their noise level."""

import torch

from drasrl_bench import api


class Model(api.RewardModel):
    def __init__(self, spaces: api.Spaces, hidden: int) -> None:
        super().__init__()
        self.encoder, self.head = api.StepEncoder(spaces, hidden), torch.nn.Linear(hidden, 1)

    def encode(self, observations: torch.Tensor, actions: torch.Tensor) -> torch.Tensor:
        return self.head(self.encoder(observations, actions))


class MyLearner(api.RewardLearner):
    """Bradley-Terry on short snippets."""

    name = "my-learner"

    class Config(api.Settings):
        hidden: int = 64
        """The width of the network."""
        updates: int = 1000
        """Gradient steps."""

    def build(self, spaces: api.Spaces) -> Model:
        return Model(spaces, self.config.hidden)

    def fit(self, model: Model, data: api.LearnerData, run: api.Run) -> None:
        optimizer = torch.optim.Adam(model.parameters(), lr=1e-3, weight_decay=0.01)
        for _ in run.track(self.config.updates):
            pair = api.ranked_pairs(data.ranked, 32, run.rng, min_gap=0.3)
            snippets = [api.sample_snippets(data.ranked, chosen, 10, run.rng) for chosen in pair]
            better, worse = (model.returns(data.ranked, some) for some in snippets)
            loss = api.bradley_terry(better, worse)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            run.log(loss=loss)


@api.hookimpl
def drasrl_bench_reward_learners() -> list[type[api.RewardLearner]]:
    return [MyLearner]
