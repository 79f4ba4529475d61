from gec_eb_lib.notebook.opening import open_results


def test_controls_that_a_profile_leaves_out_are_measured_when_their_notebook_asks(tmp_path):
    source = open_results("", "smoke", str(tmp_path), "ce", settings="controls=false")
    source.experiment.measure("ce")
    without = source.results()
    assert set(without.sweeps) == {("sample.test", "base", 0), ("sample.test", "ce", 1)}
    assert not without.dev_scores and not without.exposure
    source.measure()
    measured = source.results()
    assert measured.scores == without.scores and set(measured.exposure) == set(without.sweeps)
    assert set(measured.dev_sweeps) == {("sample.dev", "base", 0), ("sample.dev", "ce", 1)}
