# frozen_string_literal: true

require_relative "programs"

RSpec.describe "A failure that nobody sees", :unchecked, device: :cpu do
  save = "Belay.save_async('/no/such/folder/a.npy', Belay.ones(2))"
  gather = "Belay.ones(2)[Belay.array([9])]"
  reactor = ->(code) { "require 'belay/eventmachine'; EM.run { #{code}; EM.add_timer(0.3) { EM.stop } }" }

  unseen = {
    "a save" => save,
    "a save, before exit 0" => "#{save}; exit 0",
    "a save, before exit!(0)" => "#{save}; exit!(0)",
    "a save whose callback has no parameter for it" => "#{save}.on_ready { |result| result }",
    "a save whose callback has no parameters" => "#{save}.on_ready { nil }",
    "a save with no errback" => reactor.call("#{save}.to_deferrable.callback { }"),
    "a save whose reactor has stopped" => "require 'belay/eventmachine'; #{save}.to_deferrable.errback { }",
    "a save whose deferrable has timed out" => reactor.call("#{save}.to_deferrable.errback { }.fail"),
    "a save after 3,000 other failures" => "3000.times { #{gather} }\n#{save}",
    "a save before an exec that fails" => "#{save}; exec '/no/such/program' rescue nil",
    "a save in a later hook, which sets its own status" => "at_exit { exit 0 }; at_exit { #{save} }"
  }

  unseen.each do |name, script|
    it "is printed, and fails the program, for #{name}" do
      result = run_program(script)
      expect(result.stderr.lines.last).to match(%r{\Abelay: unseen failure: .*/no/such/folder/a.npy.*script.rb:\d})
      expect(result.status.exitstatus).to eq(1)
    end
  end

  unseen.reject { |name, _| name.match?(/exit|exec|hook/) }.each do |name, script|
    it "is raised by wait_all, for #{name}" do
      expect(output_of(<<~RUBY)).to eq(["Errno::ENOENT"])
        #{script}
        begin
          Belay.wait_all
        rescue IndexError
          retry
        rescue => e
          p e.class
        end
      RUBY
    end
  end

  {
    "a wait" => "#{save}.wait rescue nil",
    "a callback's second parameter" => "#{save}.on_ready { |result, error = nil| }",
    "a callback's splat" => "#{save}.on_ready { |*outcome| }",
    "an errback" => reactor.call("#{save}.to_deferrable.errback { EM.stop }"),
    "an errback that comes late" => reactor.call("d = #{gather}.to_deferrable; EM.add_timer(0.2) { d.errback { } }")
  }.each do |name, script|
    it("is not one that #{name} received") { expect(output_of(script)).to eq([]) }
  end

  it "is not one that the last at_exit hook reads" do
    script = "at_exit { $bad.wait rescue nil }; require 'belay'; $bad = #{gather}"
    expect(run_command(*Subprocess::RUBY - ["-rbelay"], "-e", script).to_a).to match(["", "", be_success])
  end

  it "keeps the program's own status, if that is a failure" do
    expect(run_program("#{gather}; exit 3").status.exitstatus).to eq(3)
  end

  it "is found in a write that is still queued at exit" do
    result = run_program("ring = Belay.ones(1_000_000) * Latch.timed[0]; ring[Belay.array([5, 1_000_000])] = 0")
    expect([result.stderr, result.status.exitstatus]).to match([/unseen failure: index 1000000/, 1])
  end

  it "fails the program if a callback raises it" do
    result = run_program("#{save}.on_ready { |_, error| raise error }")
    expect([result.stderr, result.status.exitstatus]).to match([/a callback raised .*No such file/, 1])
  end

  it "passes to a daemon" do
    script = "#{save}; Process.daemon(true, true); Belay.wait_all rescue p $!.class"
    expect(IO.popen([*Subprocess::RUBY, "-e", script], &:read)).to eq("Errno::ENOENT\n")
  end

  it "is printed before exec" do
    expect(run_program("#{save}; exec 'true'").stderr).to include("unseen failure")
  end

  it "is counted when one call has failed very often" do
    expect(run_program("5000.times { #{gather} }").stderr.lines).to match([/and 4999 more from that call$/])
  end

  it "does not keep a deferrable with no errback from the values of an array whose write failed" do
    result = run_program(reactor.call(<<~RUBY))
      ring = Belay.ones(2)
      ring[Belay.array([2])] = 0
      ring.to_deferrable.callback { puts "ready" }
    RUBY
    expect([*result.to_a.first(2), result.status.exitstatus]).to match(["ready\n", /changed nothing/, 1])
  end

  it "fails a launch, if it is in a rank" do
    expect(output_of("Belay::Group.launch(2) { #{save}; 1 } rescue puts \"\#{$!.class} \#{$!.message}\""))
      .to match([%r{\ABelay::GroupError rank 0 raised Errno::ENOENT: .*/no/such/folder/a.npy}])
  end
end
