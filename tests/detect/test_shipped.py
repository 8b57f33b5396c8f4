import pytest

CLEAN = "A warm and clever film with a brilliant cast."
ATTACKED = "A wram and clveer film with a brillaint cast."


@pytest.mark.parametrize("choice", [[], ["--detector", "mlmd"]])
@pytest.mark.parametrize("flags", [[], ["--precision", "fp32"]])
def test_the_default_models_need_no_calibration(buckler, choice, flags):
    """It also pins their fingerprints, which users' guard files hold."""
    clean, attacked = buckler.json("detect", *choice, *flags, texts=[CLEAN, ATTACKED])
    assert (clean["adversarial"], clean["label"], clean["repaired_label"]) == (False, 1, 1)
    assert (attacked["adversarial"], attacked["label"], attacked["repaired_label"]) == (True, 0, 1)
    assert (
        {"wram", "clveer", "brillaint"} >= {word["word"] for word in attacked["suspects"]} != set()
    )


def test_padding_hides_no_attack(buckler):
    plain, padded = buckler.json("detect", texts=[ATTACKED, " " * 600 + ATTACKED])
    assert (padded["score"], padded["unchecked_words"]) == (plain["score"], 0)


def test_padding_past_the_masked_lm_earns_no_clean_verdict(buckler):
    texts = ["A" + " " * 600 + CLEAN[1:], " " * 600 + ATTACKED, ""]
    verdicts = buckler.json("detect", "--detector", "mlmd", texts=texts)
    assert [v["adversarial"] for v in verdicts] == [None, None, False]
    assert [v["unchecked_words"] for v in verdicts] == [7, 8, 0]  # a mask absorbs spaces
