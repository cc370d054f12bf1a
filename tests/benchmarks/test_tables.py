import pytest

from benchmarks.__main__ import SECTIONS
from benchmarks.machine import describe_processor
from benchmarks.tables import PERFORMANCE_PAGE, with_section


@pytest.mark.parametrize("section", SECTIONS)
def test_writing_a_section_replaces_its_table_and_no_other(section):
    page = PERFORMANCE_PAGE.read_text()
    written = with_section(page, section, r"new \1 table")
    before, after = written.split("new \\1 table\n")
    assert page.startswith(before) and page.endswith(after)
    assert written.count("<!--") == page.count("<!--")
    if section.endswith(("_v1", "_v2")):
        assert before.rsplit("\n### ", 1)[1].startswith(f"`{section}`")


def test_a_page_without_the_section_is_refused():
    with pytest.raises(ValueError, match="scaling"):
        with_section("# Performance\n", "scaling", "table")


@pytest.mark.parametrize(
    ("cpuinfo", "ending"),
    [
        (
            "cpu family\t: 25\nmodel\t\t: 1\nmodel name\t: AMD EPYC\nflags\t\t: sse fma avx2\n\nflags\t: avx512f",
            "AMD EPYC (family 25, model 1) with AVX2, FMA",
        ),
        ("processor\t: 0\nFeatures\t: fp asimd sve\n", " with Neon, SVE"),
    ],
)
def test_a_processor_is_named_with_its_vector_features(cpuinfo, ending):
    assert describe_processor(cpuinfo).endswith(ending)
