"""The page, as Chromium shows it."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest
from msgspec.structs import asdict, replace

from harness.report.html import render
from harness.report.rows import BaseRow, SettleRow
from tests.report import careless
from tests.report.hostile import FAILING, TEXTS, corpus_of, report_of, with_failed_steps

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--allow-file-access-from-files",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]

# The page allows no script, so the script that examines it runs outside, with the page in a frame.
EXAMINER = """<!doctype html><meta charset="utf-8"><output></output>%s<script>
onload = () => document.querySelector("output").textContent = JSON.stringify([...Array(frames.length).keys()].map(n => {
  const view = frames[n], page = view.document;
  const all = (selector, root = page) => [...root.querySelectorAll(selector)];
  const texts = selector => all(selector).map(element => element.textContent);
  const box = element => element.getBoundingClientRect();
  try { %s } catch (error) { return String(error); }
}));
</script>"""


@pytest.fixture
def examine(tmp_path):
    """Runs a function's body on the page of each report, and gives back what it returns for each."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        (pytest.fail if os.environ.get("REQUIRE_TEST_TOOLS") else pytest.skip)("chromium is not on PATH")

    def examine(reports, script, width=1000, schemes=("light",)):
        frames = ""
        for n, report in enumerate(reports):
            (tmp_path / f"{n}.html").write_text(render(report), "utf-8")
            for scheme in schemes:
                frames += f'<iframe src="{n}.html" width={width} height=3000 style="color-scheme: {scheme}"></iframe>'
        examiner = tmp_path / "examiner.html"
        examiner.write_text(EXAMINER % (frames, script), "utf-8")
        command = [chromium, *FLAGS, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom", examiner.as_uri()]
        dom = subprocess.run(command, capture_output=True, check=True, timeout=300).stdout.decode()
        return json.loads(html.unescape(re.search("<output>(.*?)</output>", dom)[1]))

    return examine


@pytest.fixture
def failing(tmp_path):
    return report_of(tmp_path, FAILING)


def test_it_leads_with_the_verdict_and_links_a_failure_to_its_step(examine, failing):
    script = """
      const step = page.querySelector(page.querySelector("#failures a").hash), details = step.querySelector("dl");
      const before = details.checkVisibility();
      step.querySelector("summary").click();
      return [texts("h1, h2"), step.querySelector(".id").textContent, before, details.checkVisibility(),
              texts("#failures .alarm"), details.textContent];"""
    ((headings, step, shown_before, shown_after, failures, details),) = examine([failing], script)
    verdict = "FAIL 2/3 steps passed in 1 scenario; both replays agree"
    assert headings == [verdict, "Failures", "Rates", "Missing coverage", "Scenarios"]
    assert (step, shown_before, shown_after) == ("result failed", False, True)
    assert failures == list(failing.rows[1].failures)
    assert failing.rows[1].explanation in details


def test_marks_sit_in_their_model_s_lane(examine, failing):
    start, locked, release = failing.rows
    rejected = replace(release, step="no", previous_model="large", proposed_model="small")
    rejected = replace(rejected, final_model="", rejected=True)
    common = {name: asdict(start)[name] for name in BaseRow.__struct_fields__}
    other = SettleRow(**common, settles="start", dispatch="ok", owner="small")
    script = """
      const models = texts(".model");
      const lane = mark => models[Math.floor(
        (box(mark).x + box(mark).width / 2 - box(mark.parentNode).x) / box(mark.parentNode).width * models.length)];
      return [texts(".outcome"), all(".step").map(step => all("i:not(.leaving)", step).filter(i => box(i).height).map(
        mark => mark.matches(".switch, .event") ? mark.classList[0] : `${mark.classList[0]} ${lane(mark)}`))];"""
    ((outcomes, marks),) = examine([replace(failing, rows=(start, locked, release, rejected, other))], script)
    assert marks == [
        ["proposed small", "served small"],
        ["owner small", "proposed large", "served small", "lock small"],
        ["owner small", "switch", "proposed large", "served large"],
        ["owner large", "proposed small", "rejected small"],
        ["event"],
    ]
    assert outcomes == [
        "starts on small",
        "stays on small, locked; large proposed",
        "small → large",
        "rejected; small proposed",
        "start ends ok; the owner is small",
    ]


def test_text_stays_text(examine, tmp_path):
    script = """return [all("*").map(element => element.tagName + element.getAttributeNames()),
      [".scenario h3", ".model", "#missing-coverage li", "#failures a", ".id"].map(selector => texts(selector)[0])];"""
    (plain, _), *pages = examine([report_of(tmp_path, corpus_of(text)) for text in ["plain", *TEXTS]], script)
    for shown, (elements, texts) in zip(TEXTS.values(), pages, strict=True):
        assert elements == plain
        assert texts == [shown, shown, shown, f"{shown}/{shown}", f"{shown} failed"]


def test_it_refers_to_nothing_outside_and_would_run_no_script(examine, failing):
    script = """
      const outside = all("script, link, [src], [href]:not([href^='#'])").length;
      page.body.append(Object.assign(page.createElement("script"), {textContent: "window.ran = true"}));
      return [outside, /url\\(|@import/.test(texts("style")), "ran" in view];"""
    assert examine([failing], script) == [[0, False, False]]


def test_text_is_legible_in_light_and_dark(examine, failing):
    script = """
      const style = element => view.getComputedStyle(element);
      const behind = e => style(e).backgroundColor.startsWith("rgba") ? behind(e.parentNode) : style(e).backgroundColor;
      const luminance = colour => colour.match(/\\d+/g).map(n => ((n / 255 + .055) / 1.055) ** 2.4)
        .reduce((sum, value, n) => sum + value * [.2126, .7152, .0722][n], .05);
      const ratios = all("body :not(i)").map(e => luminance(style(e).color) / luminance(behind(e)));
      return [luminance(behind(page.body)), Math.min(...ratios.map(ratio => Math.max(ratio, 1 / ratio)))];"""
    (light, light_contrast), (dark, dark_contrast) = examine([failing], script, schemes=("light", "dark"))
    assert dark < 0.1 < 0.9 < light
    assert min(light_contrast, dark_contrast) >= 4.5


def test_long_ids_fit_a_phone(examine, tmp_path):
    script = """
      all("details").forEach(details => details.open = true);
      return all("html, .card, .timeline").filter(e => box(e).width && e.scrollWidth > e.clientWidth).length;"""
    assert examine([report_of(tmp_path, corpus_of("long" * 60))], script, width=360) == [0]


@pytest.mark.long
def test_ten_thousand_steps_are_all_there_and_bury_nothing(examine, failing):
    failed = with_failed_steps(failing, 10_000)
    rows = tuple(replace(failing.rows[0], scenario=f"s-{n // 10}", step=str(n)) for n in range(10_000))
    script = """return [all(".step").length, all("#failures article").length, all(".scenario[open]").length,
      box(page.querySelector("#scenarios")).top < 3000];"""
    assert examine([failed, replace(failing, rows=rows)], script) == [[10_000, 10_000, 1, True], [10_000, 0, 0, True]]


def test_no_mark_covers_a_step_s_name_in_a_gateway_s_run(examine, tmp_path):
    report = report_of(tmp_path, careless.CORPUS)
    rows = tuple(replace(row, previous_model="", proposed_model="", final_model="", requests=0) for row in report.rows)
    script = """all("details").forEach(one => one.open = true);
        const covers = step => all("i", step).some(mark => box(mark).right > box(step.querySelector(".id")).left);
        return [all(".step").length, all(".step").filter(covers).length]"""
    assert examine([replace(report, rows=rows)], script) == [[len(rows), 0]]
