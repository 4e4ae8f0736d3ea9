# frozen_string_literal: true

require_relative "../processes/processes_helper"
require_relative "../processes/programs/losses"

RSpec.describe "examples/data_parallel.rb", :unchecked, device: :cpu do
  include ProcessesHelper

  program = File.join(Subprocess::ROOT, "examples/data_parallel.rb")
  small = %w[--hidden 16 --batch 200]
  # An epoch's last batch has two rows, so some ranks get none.
  course = %w[--epochs 3 --batch 109]

  def within_tolerance(losses) = match(losses.map { be_within(1e-5).of(_1) })

  (1..4).each do |size|
    it "gives the losses of one process on #{size} launched ranks" do
      alone = Losses.of(*course)
      expect(alone.last(10).min).to be < alone.first * 0.9
      expect(launch(size) { Losses.in_group(_1, *course) }.uniq).to match([within_tolerance(alone)])
    end
  end

  it "gives the losses of one process under mpirun" do
    result = mpirun(3, "#{ProcessesHelper::PROGRAMS}/losses.rb", *course)
    expect(result.stdout.split.map(&:to_f)).to within_tolerance(Losses.of(*course)), result.stderr
  end

  it "resumes under mpirun what launched ranks began, and ends as train.rb does" do
    Dir.mktmpdir("belay") do |dir|
      alone, together = %w[alone together].map { ["--checkpoint", "#{dir}/#{_1}.safetensors"] }
      run_command(*Subprocess::RUBY, File.join(Subprocess::ROOT, "examples/train.rb"), *small, *alone, "--epochs", "4")
      first = run_command(*Subprocess::RUBY, program, *small, *together, "--epochs", "2", "--ranks", "3")
      second = mpirun(2, program, *small, *together, "--epochs", "4")
      expect(first).to have_attributes(status: be_success, stdout: /^3 ranks take.*\nHeld-out accuracy after 24 steps/)
      expect(second).to have_attributes(status: be_success, stdout: /after 24 steps.\nHeld-out accuracy after 48 steps/)
      weights = [alone, together].map { Belay.load(_1.last).fetch("weight.0") }
      expect(weights.first.allclose?(weights.last, rtol: 0, atol: 1e-5)).to be(true)
    end
  end

  it "resumes from a checkpoint of when float32 was the default" do
    Dir.mktmpdir("belay") do |dir|
      paths = %w[resumed unbroken].map { "#{dir}/#{_1}.safetensors" }
      FileUtils.cp(File.expand_path("../fixtures/released/data_parallel.safetensors", __dir__), paths.first)
      outputs = paths.map { stdout_of(*Subprocess::RUBY, program, *small, *%w[--epochs 3 --ranks 2 --checkpoint], _1) }
      expect(outputs.first).to include("after 24 steps.\nHeld-out accuracy after 36 steps")
      resumed, unbroken = paths.map { Belay.load(_1).fetch("weight.0") }
      expect([resumed.dtype, resumed.allclose?(unbroken, rtol: 0, atol: 1e-5)]).to eq([:float32, true])
    end
  end

  { "INT" => ["its whole process group", -1], "TERM" => ["the launcher alone", 1] }.each do |signal, (whom, sign)|
    it "saves and says how to resume after SIG#{signal} to #{whom}" do
      Dir.mktmpdir("belay") do |dir|
        path = "#{dir}/run.safetensors"
        pid = spawn(*Subprocess::RUBY, program, *small, "--epochs", "1000000", "--checkpoint", path,
                    out: File::NULL, err: "#{dir}/err", pgroup: true)
        waiter = Process.detach(pid)
        eventually(60) { File.exist?(path) }
        Process.kill(signal, sign * pid)
        expect(waiter.join(60)&.value&.termsig).to eq(Signal.list[signal])
        steps = Belay.load(path).fetch("steps").to_i
        expect(File.read("#{dir}/err").lines.grep_v(/loss|^$/))
          .to eq(["data_parallel: stopped after #{steps} steps; the same command resumes from #{path}\n"])
      ensure
        Process.kill(:KILL, -pid) if waiter&.alive?
      end
    end
  end

  it "says how it understood a file, as train.rb does" do
    Dir.mktmpdir("belay") do |dir|
      File.write(path = "#{dir}/rows.csv", "x,y,label\n#{Array.new(20) { "#{_1},#{_1 % 3},#{_1 % 2}\n" }.join}")
      result = run_command(*Subprocess::RUBY, program, "--epochs", "1", path)
      expect(result.stdout).to include(Train::Setup.dataset(Train::Options.parse([path])).remark)
    end
  end

  {
    %w[--ranks 0] => /--ranks must be a whole number from 1 to 256/,
    %w[--device tpu] => /unknown device/,
    %w[--checkpoint /missing/run.safetensors] => %r{cannot write /missing/run.safetensors}
  }.each do |arguments, message|
    it "refuses #{arguments.join(" ")} in one line" do
      result = run_command(*Subprocess::RUBY, program, *arguments)
      expect([result.status.exitstatus, result.stderr.lines]).to match([2, [message]])
    end
  end
end
