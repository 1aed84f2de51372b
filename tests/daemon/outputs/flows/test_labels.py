"""`--flow-labels` on many captures."""

import cProfile
import pstats

from tests.running import read_rows
from tests.traffic import conversation, pcap


def test_the_work_for_a_file_does_not_grow_with_the_number_of_files(nidsd, save):
    def calls(files):
        for number in range(files):
            save(pcap(conversation(number)), f"{number}.pcap")
        rules = "".join(f"{number}.pcap,kind{number}\n" for number in range(files))
        labels = save("file,label\n" + rules, "labels.csv")
        with cProfile.Profile() as profile:
            result = nidsd("--flow-labels", labels, "--flows", "-", "--model", "none")
        written = [row["label"] for row in read_rows(result.stdout)]
        assert written == [f"kind{number}" for number in range(files)]
        return pstats.Stats(profile).total_calls

    calls(1)  # for the imports
    few, more, most = map(calls, (20, 40, 80))
    assert (most - more) / 40 < 1.1 * (more - few) / 20
