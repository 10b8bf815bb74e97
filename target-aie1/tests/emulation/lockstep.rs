//! Events that come one at a time, and the words that would wait for the next.

use super::harness::*;

const TWO_EVENTS: &str = "1,2,3,4,5,6,7,8\n8,7,6,5,4,3,2,1";

fn short(knobs: &str) -> Outcome {
    case_ported(format!("short_beat {knobs}").trim_end(), &ports(1, (8, 8), (3, 3)), TWO_EVENTS)
}

#[test]
fn an_unpaired_word_of_an_output_needs_tlast() {
    short("").gives("1,2,3\n8,7,6");
    short("HOSTSIM_LOCKSTEP=1").refuses("stall: sample 2 of event 0 on PLIO out is held in that PLIO");
    short("HOSTSIM_LOCKSTEP=1 TLAST=1").gives("1,2,3\n8,7,6");
    case_ported("short_beat HOSTSIM_LOCKSTEP=1", &ports(1, (8, 8), (3, 3)), ONE_TO_EIGHT)
        .refuses("has 1 of its 2 words and no TLAST");
}

#[test]
fn an_unpaired_word_of_an_input_needs_tlast() {
    let run = |text| {
        let files = [("hostsim/ports.txt", &*ports(1, (3, 3), (3, 3))), ("input.txt", text)];
        case_with("odd_words HOSTSIM_INPUT= HOSTSIM_LOCKSTEP=1", &files)
    };
    run("1\n2\nTLAST\n3\n").gives("1,2,3");
    run("1\n2\n3\n").refuses("stall: the last word of event 0 is held in PLIO in");
}

#[test]
fn a_fifo_in_memory_holds_what_is_left_of_four_words() {
    let run = |knobs| case_ported(&format!("odd_words {knobs}"), &ports(1, (3, 3), (3, 3)), &"1,2,3\n".repeat(4));
    run("DEPTH=40").gives(["1,2,3"; 4].join("\n").as_str());
    run("DEPTH=32 HOSTSIM_LOCKSTEP=1").gives(["1,2,3"; 4].join("\n").as_str());
    run("DEPTH=40 HOSTSIM_LOCKSTEP=1").refuses("is held behind the FIFO in memory");
}

#[test]
fn a_result_that_waits_for_a_later_event_is_named_with_its_kernel() {
    let run = |knobs| case_ported(&format!("round_of_two {knobs}"), &ports(2, (8, 8), (8, 8)), TWO_EVENTS);
    run("HOSTSIM_LOCKSTEP=0").gives(TWO_EVENTS);
    run("HOSTSIM_LOCKSTEP=1").refuses("stall: sample 0 of event 0 on PLIO out is held by kernel a");
    run("HOSTSIM_LOCKSTEP=yes").refuses("LOCKSTEP is 0 or 1");
}
