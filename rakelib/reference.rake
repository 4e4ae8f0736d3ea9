# frozen_string_literal: true

desc "Generate the operations' RBS, reference page and ri source from their descriptions"
task :reference do
  require_relative "reference/descriptions"
  Descriptions.generated.each { |path, text| File.write(File.join(Descriptions::ROOT, path), text) }
end
