# frozen_string_literal: true

RSpec.describe "examples/filter.rb", :unchecked do
  def filter(*arguments) = run_command(*Subprocess::RUBY, File.join(Subprocess::ROOT, "examples/filter.rb"), *arguments)

  it "plots the spectrum each second, with the tone kept and the hum gone" do
    result = filter("--seconds", "2")
    expect([result.stderr, result.status]).to match(["", be_success])
    expect(result.stdout.scan(/┌─+┐/).size).to eq(2)
    tone, hum = result.stdout.scan(/Hz: (\S+) dB before, (\S+) dB after/).last(2).map { _1.map(&:to_i) }
    expect([tone, hum]).to match([[-3, -3], [7, be < -50]])
  end

  it "refuses a time that is not a whole number of seconds" do
    expect(filter("--seconds", "0").to_a)
      .to match(["", /\Afilter: --seconds must be a whole number/, have_attributes(exitstatus: 2)])
  end
end
