# frozen_string_literal: true

module Belay
  class Contraction
    # Reads einsum's subscripts. A letter is its own label, and the axes under an ellipsis count back from -1.
    module Subscripts
      TERM = /\A[a-zA-Z]*+(\.\.\.[a-zA-Z]*+)?\z/

      class << self
        # The term of each operand, and that of the result. The text has no spaces.
        def parse(text, shapes)
          inputs, arrow, output = text.partition("->")
          words = inputs.empty? ? [""] : inputs.split(",", -1)
          [*words, output].each { check(_1) }
          unless words.size == shapes.size
            raise ArgumentError, "the subscripts name #{count(words.size, "operand")}, but einsum got #{shapes.size}"
          end

          terms = words.zip(shapes).map { |word, shape| input_term(word, shape) }
          [terms, arrow.empty? ? implicit_term(terms.flatten) : output_term(output, terms.flatten)]
        end

        private

        def count(number, noun) = "#{number} #{noun}#{"s" unless number == 1}"
        def shown(word) = (word.size > 60 ? "#{word[0, 60]}…".b : word).force_encoding(Encoding::UTF_8).inspect
        def broadcast(labels) = labels.grep(Integer).uniq.sort
        def expand(word, axes) = word.scan(/\.\.\.|./).flat_map { _1 == "..." ? axes : _1 }

        def check(word)
          return if TERM.match?(word)

          raise ArgumentError,
                "subscripts are letters and at most one ellipsis (...) for each array, not #{shown(word)}"
        end

        def input_term(word, shape)
          spare = shape.size - word.count("^.")
          return expand(word, [*-spare..-1]) if spare.zero? || (spare.positive? && word.include?("..."))

          raise ShapeError, "the subscripts #{shown(word)} do not fit an operand of shape #{shape}"
        end

        def implicit_term(labels)
          broadcast(labels) + labels.grep(String).tally.select do |_, uses|
                                uses == 1
                              end.keys.sort
        end

        def output_term(word, labels)
          word.delete(".").each_char do |label|
            raise ArgumentError, "the output has the label #{label}, which no operand has" unless labels.include?(label)
            raise ArgumentError, "the output has the label #{label} twice" if word.count(label) > 1
          end
          return expand(word, broadcast(labels)) if word.include?("...") || labels.none?(Integer)

          raise ArgumentError, "the output needs an ellipsis (...) for the axes that the operands' ellipses stand for"
        end
      end
    end
  end
end
