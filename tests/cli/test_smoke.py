import json

from support import ROOT


def test_smoke_takes_both_families_through_every_stage(cli, tmp_path):
    status, out, err = cli("run", ROOT / "suites/smoke.yaml", "--jobs", 2)
    assert status == 0, err
    assert "return in the suite smoke after" in out and "return in the suite smoke (Atari)" in out
    results = [json.loads(path.read_text()) for path in tmp_path.glob("results/smoke/*/D*/seed-0.json")]
    assert len(results) == 4 and all(len(result["stages"]) == 8 and len(result["returns"]) == 2 for result in results)
