//! Graphs that AIE1 refuses, beside the nearest ones that it accepts.

use super::harness::*;

#[test]
fn graphs_at_the_limits_run() {
    for spec in [
        "cascade B_COLUMN=1",
        "cascade A_COLUMN=1 A_ROW=1 B_ROW=1",
        "cascade A_COLUMN=58 B_COLUMN=58 B_ROW=1",
        "cascade A_ROW=1 B_ROW=2",
        "cascade A_COLUMN=49 B_COLUMN=49 B_ROW=1 HOSTSIM_PART=xcvc1902-vsva2197",
        "stream_ahead WORDS=16",
        "stream_ahead WORDS=39 DEPTH=23",
        "stream_ahead WORDS=8204 DEPTH=8188",
        "cascade_ahead WORDS=4",
        "full_tile HEAP=992",
        "table_at AT=4032",
        "table_at AT=6144",
        "table_at AT=32704",
        "table_at ROW=1",
        "table_at ROW=3",
        "table_at COLUMN=9",
        "table_at CORE_ROW=3 ROW=3 COLUMN=11",
        "table_in_bank BANK=1",
        "buffer_at AT=32",
        "buffer_at AT=32 COLUMN=20",
        "buffer_vector COLUMN=20",
        "plio_at COLUMN=6",
        "plio_at COLUMN=52",
    ] {
        let outcome = case(spec);
        assert!(outcome.succeeded, "{spec}: {}", outcome.printed);
        outcome.gives(ONE_TO_EIGHT);
    }
    case("buffer_multicast").gives("2,4,6,8,10,12,14,16");
}

#[test]
fn bad_ports_and_connections_are_refused() {
    for (spec, cause) in [
        ("plio_at COLUMN=5", "is in column 5; PLIOs are in columns 6 to 52"),
        ("plio_at COLUMN=45 HOSTSIM_PART=xcvc1902", "PLIOs are in columns 6 to 44"),
        ("three_streams", "kernel a has 3 input and 1 output streams"),
        ("two_cascades", "0 input and 2 output cascades"),
        ("third_dma", "a third input DMA channel on tile (10, 2)"),
        ("unconnected", "a.in[1] is not connected"),
        ("two_sources", "a.in[0] has 2 sources"),
        ("no_such_port", "has no port in[1]"),
        ("not_created", "used before it is created"),
        ("no_source", "has no source()"),
        ("missing_header", "absent.hpp, which does not exist"),
        ("no_ratio", "needs a runtime<ratio>"),
        ("plio_to_plio", "with no kernel between them"),
        ("identity MHZ=700", "clocked at 700 MHz"),
        ("wrong_kind", "is declared connect<cascade>"),
        ("mixed_multicast", "a mix of buffers and streams"),
        ("cascade_to_stream", "joins a cascade to a port of another kind"),
        ("cascade_ahead DEPTH=4", "a cascade, which has no fifo_depth"),
        ("stream_ahead DEPTH=8192", "a FIFO holds 0 to 8188 words"),
        ("buffer_vector SAMPLES=0", "needs dimensions()"),
        ("buffer_vector SAMPLES=9", "36 bytes, which is not a multiple of 16"),
        ("buffer_vector READ=16", "joins buffers of 32 and 64 bytes"),
        ("loose_table", "a parameter of 64 bytes is not connected"),
        ("foreign_table BOTH=1", "are one array"),
        ("identity RUN=-1", "run() needs a number of iterations"),
        ("identity END=0", "must call init(), run(n) and end()"),
    ] {
        case(spec).refuses(cause);
    }
}

#[test]
fn bad_placements_are_refused() {
    for (spec, cause) in [
        ("cascade", "kernel a and kernel b are both on tile (0, 0)"),
        ("cascade B_COLUMN=59", "off the 59x8 array"),
        ("cascade B_ROW=8", "off the 59x8 array"),
        ("cascade B_COLUMN=50 HOSTSIM_PART=xcvc1902-vsva2197", "off the 50x8 array"),
        ("cascade A_COLUMN=1", "leads to (2, 0), not (0, 0)"),
        ("cascade A_COLUMN=1 A_ROW=1 B_COLUMN=2 B_ROW=1", "leads to (0, 1)"),
        ("cascade B_ROW=1", "leads to (1, 0), not (0, 1)"),
        ("full_tile HEAP=993", "tile (10, 2) needs 32769 bytes"),
        ("full_tile HEAP=992 HOSTSIM_STACK_BYTES=2048", "needs 33792 bytes"),
        ("buffer_vector SAMPLES=4096", "bytes of data memory"),
        ("table_at AT=4048", "overlaps the stack and heap of a"),
        ("table_at AT=6128", "overlaps the stack and heap of a"),
        ("table_at AT=32720", "outside the memory of tile (10, 2)"),
        ("table_at AT=8", "not a multiple of 16"),
        ("table_at COLUMN=11", "out of reach of kernel a"),
        ("table_at CORE_ROW=3 ROW=3 COLUMN=9", "out of reach of kernel a"),
        ("table_at ROW=4", "out of reach of kernel a"),
        ("table_at ROW=-1", "off the array"),
        ("table_in_bank BANK=0", "bank 0 of tile (10, 2) needs 8256 bytes"),
        ("table_in_bank BANK=4", "the banks are 0 to 3"),
        ("buffer_at AT=16", "overlaps the ping buffer of a.out[0]"),
        ("buffer_at ROW=1", "ping and pong must be on one tile"),
        ("buffer_one_address", "needs two locations"),
    ] {
        case(spec).refuses(cause);
    }
}

#[test]
fn a_deadlock_names_its_cycle() {
    let outcome = case("stream_ahead WORDS=17");
    outcome.refuses("deadlock: ");
    outcome.refuses("kernel a waits to write a.out[1] -> b.in[1] (16 of 16 words held)");
    outcome.refuses("kernel b waits to read a.out[0] -> b.in[0] (0 of 16 words held)");
    case("stream_ahead WORDS=40 DEPTH=23").refuses("(39 of 39 words held)");
    case("cascade_ahead WORDS=5").refuses("(32 of 32 words held)");
}

#[test]
fn multicast_waits_for_every_receiver() {
    let run = |words: usize| {
        let spec = format!("stalled_multicast WORDS={words}");
        case_ported(&spec, &ports(1, (8, words), (1, 8)), ONE_TO_EIGHT)
    };
    run(16).gives("0");
    run(17).refuses("PLIO in waits to write PLIO in -> a.in[1]");
}

#[test]
fn unequal_word_counts_are_refused() {
    case("stream_ahead WORDS=4 TAKEN=3").refuses("words left over: a.out[1] wrote 4 and b.in[1] read 3");
    case("stream_ahead WORDS=4 TAKEN=5")
        .refuses("words missing: b.in[1] waits for more, but a.out[1] finished after writing 4");
    case("stream_ahead WORDS=5 DEPTH=40").refuses("the tail is stuck");
    let wires = |input, output| case_ported("identity", &ports(1, (8, input), (4, output)), ONE_TO_EIGHT);
    wires(32, 8).refuses("words left over: PLIO in has more to write");
    wires(8, 4).refuses("words left over: a.out[0] wrote 8 and PLIO out read 4");
    wires(8, 12).refuses("words missing: PLIO out waits for more");
}

#[test]
fn a_short_last_beat_needs_tlast() {
    let run = |spec| case_ported(spec, &ports(1, (8, 8), (3, 3)), ONE_TO_EIGHT);
    run("short_beat BITS=128 TLAST=1").gives("1,2,3");
    run("short_beat BITS=128").refuses("has 3 of its 4 words and no TLAST");
}
