// Tries a block with one group of one-beat ports against a graph that returns each event's first 64 bits.
module faults;
  localparam integer LATENCY = 24, SPACING = 8;

  reg clk = 0, graph_rst = 1, rst = 0, in_valid = 0, tready = 1, out_tvalid = 0;
  reg [95:0] in_data;
  reg [127:0] out_tdata, queue[0:1023];
  wire [127:0] tdata;
  wire [63:0] out_data;
  wire tvalid, out_tready, out_valid, out_missing, overflow, late, error;
  integer now = 0, delay = 10, taken = 0, given = 0, ends[0:1023], results = 0, missing = 0;
  reg [LATENCY-1:0] strobes = 0;

  model_block #(.LATENCY(LATENCY)) block (
      .clk, .graph_rst, .rst, .in_valid, .in_data, .out_valid, .out_data, .out_missing, .overflow, .late, .error,
      .m_axis_input0_tdata(tdata), .m_axis_input0_tvalid(tvalid), .m_axis_input0_tlast(), .m_axis_input0_tready(tready),
      .s_axis_output0_tdata(out_tdata), .s_axis_output0_tvalid(out_tvalid), .s_axis_output0_tready(out_tready));

  always #1 clk = !clk;

  // An event's value is the clock at which it comes, so a result that has shifted shows.
  always @(posedge clk) begin
    now <= now + 1;
    in_data <= now + 1;
    if (tvalid === 1'b1 && tready) begin
      queue[taken] = tdata;
      ends[taken] = now + delay;
      taken = taken + 1;
    end
    if (out_tvalid && out_tready) given = given + 1;
    out_tvalid <= given < taken && now >= ends[given];
    out_tdata <= queue[given];

    strobes <= rst ? 0 : {strobes[LATENCY-2:0], in_valid};
    if (!graph_rst) begin
      if (out_valid !== strobes[LATENCY-1]) $fatal(1, "a result is off its clock at %0d", now);
      if (out_valid && !out_missing && out_data !== now - LATENCY) $fatal(1, "at %0d comes that of %0d", now, out_data);
      results = results + (out_valid && !out_missing);
      missing = missing + out_missing;
    end
  end

  task send(input integer events);
    repeat (events) begin
      @(negedge clk) in_valid = 1;
      @(negedge clk) in_valid = 0;
      repeat (SPACING - 2) @(negedge clk);
    end
  endtask

  task reset;
    rst = 1;
    @(negedge clk) rst = 0;
  endtask

  task report(input string phase);
    repeat (3 * LATENCY) @(negedge clk);
    $display("%s: %0d results, %0d missing, late %b, overflow %b, error %b", phase, results, missing, late, overflow, error);
    {results, missing} = 0;
  endtask

  initial begin
    repeat (3) @(negedge clk);
    graph_rst = 0;
    send(10);
    report("steady");

    delay = LATENCY + 2;
    send(1);
    delay = 10;
    send(9);
    report("late");

    send(5);
    reset();
    send(10);
    report("reset");

    tready = 0;
    send(2);
    delay = 2;
    tready = 1;
    send(8);
    report("overflow");
    $finish;
  end
endmodule
