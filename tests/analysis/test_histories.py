"""Reading job histories."""

import pytest

from kueue.analysis.bounds import Refused
from kueue.analysis.simulate.csv_values import CsvLocale
from kueue.analysis.simulate.formats import read_history

EIGHT = 1742198400  # 2025-03-17 08:00 UTC.
SWF = (
    "; MaxProcs: 8\n1 0 5 100 4 -1 -1 8 200 -1 1 3 2 -1 1 -1 -1 -1\n2\t7 -1 50 -1 -1 -1 2 60 -1 1 -1 2 -1 -1 -1 -1 -1\n"
)


def read(text, **spelling):
    return read_history(text, ("licences",), CsvLocale(**spelling))


@pytest.mark.parametrize(
    "text",
    [
        "submitted,runtime,cpu\n2025-03-17T08:00:00Z,5400,1.5\n",
        "Submit Time;Duration (h);CPUs\r\n17.03.2025 08:00;1,5;1,5\r\n;;\r\nTotal;1,5;1,5\r\n",
        "Jobs of March\n\nsep=|\n SUBMIT | Elapsed | Cores \n3/17/2025 8:00 AM | 01:30:00 | 1500m\n",
        "arrival\tstart\tend\tcpu\n17 Mar 2025 09:00 +0100\t2025-03-17 09:00\t2025-03-17 10:30\t1.5\n",
        'submitted,runtime,cpu,,\r1742198400,"5,400",1.5,,\r\rsubmitted,runtime,cpu,,\r',
        "submitted,runtime,cpu\n1742198400000,1h 30m,1.50\n",
        "submitted,runtime,cpu\n20250317080000,5400,1.5\n",
        "submitted,runtime,cpu\n202503170800,5400,1.5\n",
        "submitted,runtime,cpu\n2025.03.17 08:00,5400,1.5\n",
        "submitted,runtime,cpu\n2025-03-17 09:00 GMT+1,5400,1.5\n",
        "submitted,runtime,cpu\n2025-03-17T09:00:00UTC+01:00,5400,1.5\n",
        "submitted,runtime,cpu\n2025-03-17 02:30 UTC-05:30,5400,1.5\n",
        "submitted,runtime,cpu\nMon Mar 17 2025 09:00:00 GMT+0100,5400,1.5\n",
        "Job ID|Submit|Elapsed|NCPUS\n7|1742198400|5400|1.5\n7.batch|1742198400|5400|1\n7.0|1742198400|60|1\n",
        "submitted;runtime;cpu\n17/03/25 08:00;5.400;1,5\n",
        "submitted;runtime;cpu\n2025/03/17 08:00;5\u00a0400;1,5\n",
    ],
)
def test_one_job_reads_the_same_however_it_is_saved(text):
    [job] = read(text).jobs
    assert (job.submitted, job.seconds, job.requests) == (EIGHT, 5400, (("cpu", 1.5),))


@pytest.mark.parametrize(
    ("heading", "cell", "request_"),
    [
        ("Memory (GiB)", "2", ("memory", 2 * 2**30)),
        ("mem_gb", "2", ("memory", 2 * 10**9)),
        ("memory", "512 MiB", ("memory", 2**29)),
        ("amd.com/gpu", "2", ("amd.com/gpu", 2)),
        ("Licences", "3", ("licences", 3)),
    ],
)
def test_a_resource_takes_its_unit_from_the_cell_or_the_heading(heading, cell, request_):
    assert read(f"submitted,runtime,{heading}\n0,1,{cell}").jobs[0].requests == (request_,)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("submitted,runtime,cpu\n01/02/2025,1,1", "line 2: '01/02/2025' in 'submitted' may have the day or the month"),
        ("submitted,runtime,cpu\n13/02/2025,1,1\n02/13/2025,1,1", "line 3.*does not have the day first"),
        ("submitted;runtime;cpu\n0;1.234;1", "--decimal"),
        ("submitted;runtime;cpu\n0;1,5;1\n0;1.5;1", "line 3.*decimal mark ','"),
        ("submitted,runtime,cpu\n0,1:30,1", "HH:MM:SS"),
        ("submitted,runtime,cpu\n08:00,1,1", "is not a date"),
        ("submitted,runtime,cpu\n2025-03-17 08:00 XYZ,1,1", "names a zone"),
        ("Submitted (UTC+2),runtime,cpu\n0,1,1", r"line 1 has no submitted column \(not understood: 'Submitted"),
        ("submitted,cpu\n0,1", "line 1 has no run time column$"),
        ("submitted,runtime,cpu\n45733.33,1,1", "day numbers"),
        ("submitted,runtime,memory\n0,1,16", "would be bytes"),
        ("submitted,runtime,cpu\n0,1,-2", "is negative"),
        ("submitted,runtime,cpu\n0,1,1,5", "line 2 has 4 cells"),
        ("submitted,runtime,cpu\n,1,1", "'submitted' is empty"),
        ("submitted,start,end,cpu\n0,9,5,1", "ends before it starts"),
        ("submitted,runtime,cpu,cores\n0,1,1,1", "both 'cpu' and 'cores'"),
        ("submitted,runtime\n0,1", "no column is a resource"),
        ("submitted,runtime,cpu\n0,,1", "no job that ran"),
        ("", "found no header"),
        (SWF + "3 9 0 1 1\n", "line 4 is not 18 numbers"),
        ('{"items": [{"user": "ada"}]}', "not what 'usage --runs -o json' prints: the field 'cause' is missing"),
    ],
)
def test_what_could_be_misread_is_refused_with_its_line_and_a_fix(text, complaint):
    with pytest.raises(Refused, match=complaint):
        read(text)


@pytest.mark.parametrize(
    ("heading", "cell", "limit"),
    [
        ("limit", "2h", 7200),
        ("Timelimit", "1-00:00:00", 86400),
        ("Time limit (min)", "5", 300),
        ("maximumExecutionSeconds", "90", 90),
        ("Timelimit", "UNLIMITED", None),
        ("limit", "", None),
        ("limit", "0", None),
    ],
)
def test_a_declared_limit_is_read(heading, cell, limit):
    assert read(f"submitted,runtime,cpu,{heading}\n0,1,1,{cell}").jobs[0].limit == limit


@pytest.mark.parametrize(
    ("heading", "cells", "apart"),
    [
        ("submitted", ("20250317", "20250401"), 15 * 86400),
        ("submitted", ("2025.03.17", "2025.4.1"), 15 * 86400),
        ("submitted", ("20250317", "2025-04-01"), 15 * 86400),
        ("submitted (s)", ("20250317", "20250401"), 84),
        ("submitted", ("20250317", "20250399"), 82),
    ],
)
def test_digits_are_dates_only_if_all_of_them_can_be(heading, cells, apart):
    first, second = read(f"{heading},runtime,cpu\n" + "".join(f"{cell},1,1\n" for cell in cells)).jobs
    assert second.submitted - first.submitted == apart


def test_ids_with_a_point_are_not_steps_unless_they_follow_their_job():
    assert len(read("JobID,submitted,runtime,cpu\n1.0,0,1,1\n2.0,0,1,1\n3.server,0,1,1").jobs) == 3


def test_a_log_gives_its_requested_times_and_true_dates():
    jobs = read(f"; UnixStartTime: {EIGHT}\n{SWF}").jobs
    assert [(job.submitted, job.limit) for job in jobs] == [(EIGHT, 200), (EIGHT + 7, 60)]


def test_an_option_settles_what_the_file_leaves_open():
    [job] = read("submitted;runtime;cpu\n01/02/1970;1.234;1", day_first=True, decimal=",").jobs
    assert (job.submitted, job.seconds) == (31 * 86400, 1234)


def test_the_standard_workload_format_is_read_and_what_is_left_out_is_told():
    history = read(SWF + "3 9 -1 -1 1 -1 -1 1 60 -1 5 3 2 -1 1 -1 -1 -1\n")
    assert [job[:6] for job in history.jobs] == [
        (0, 100, (("cpu", 4),), "1", "", "3"),
        (7, 50, (("cpu", 2),), "", "", ""),
    ]
    assert "Left out 1 " in history.notes()[0]
