AllCops:
  TargetRubyVersion: 3.1
  NewCops: enable
  SuggestExtensions: false
  Exclude:
    - "{pkg,target,tmp,vendor}/**/*"

Layout/LineLength:
  Max: 120

Style/StringLiterals:
  EnforcedStyle: double_quotes

Style/StringLiteralsInInterpolation:
  EnforcedStyle: double_quotes

Style/FormatStringToken:
  Enabled: false

# These assume that a receiver is a Ruby number or collection, and their advice breaks an NDArray.
Style/NumericPredicate:
  Enabled: false
Style/SlicingWithRange:
  Enabled: false
Style/ZeroLengthPredicate:
  Enabled: false
Style/SelfAssignment:
  Enabled: false

# Results are promised to the bit, so floats are compared exactly.
Lint/FloatComparison:
  Enabled: false

Naming/MethodParameterName:
  MinNameLength: 1

Naming/VariableNumber:
  Enabled: false

Metrics/AbcSize:
  Max: 30

Metrics/MethodLength:
  Max: 20

Metrics/ClassLength:
  Max: 150

Metrics/ModuleLength:
  Max: 150

Metrics/ParameterLists:
  CountKeywordArgs: false

Metrics/BlockLength:
  Exclude:
    - "spec/**/*"
    - "rakelib/*"
