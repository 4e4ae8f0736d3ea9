# frozen_string_literal: true

module MXNet
  # The parts of mxnet.rb and libmxnet that the layer lacks. Naming one raises an error that says so.
  module LeftOut
    OPERATORS = %i[
      BatchNorm BatchNorm_v1 BilinearSampler CTCLoss Convolution Convolution_v1 Correlation Crop Custom Deconvolution
      GridGenerator GroupNorm IdentityAttachKLSparseReg InstanceNorm L2Normalization LRN LayerNorm
      LinearRegressionOutput LogisticRegressionOutput MAERegressionOutput MakeLoss Pooling Pooling_v1 RNN ROIPooling
      SVMOutput SequenceLast SequenceMask SequenceReverse Softmax SoftmaxActivation SoftmaxOutput SpatialTransformer
      UpSampling adam_update all_finite amp_cast amp_multicast batch_take cast_storage cbrt choose_element_0index col2im
      ctc_loss depth_to_space diag erfinv fill_element_0index ftml_update ftrl_update gamma gammaln gather_nd
      hard_sigmoid im2col khatri_rao lamb_update_phase1 lamb_update_phase2 linalg_det linalg_extractdiag
      linalg_extracttrian linalg_gelqf linalg_gemm linalg_gemm2 linalg_inverse linalg_makediag linalg_maketrian
      linalg_potrf linalg_potri linalg_slogdet linalg_sumlogdiag linalg_syrk linalg_trmm linalg_trsm make_loss moments
      mp_lamb_update_phase1 mp_lamb_update_phase2 mp_nag_mom_update multi_all_finite multi_lars multi_mp_sgd_mom_update
      multi_mp_sgd_update multi_sgd_mom_update multi_sgd_update multi_sum_sq nag_mom_update
      preloaded_multi_mp_sgd_mom_update preloaded_multi_mp_sgd_update preloaded_multi_sgd_mom_update
      preloaded_multi_sgd_update random_gamma random_generalized_negative_binomial random_negative_binomial
      random_pdf_dirichlet random_pdf_exponential random_pdf_gamma random_pdf_generalized_negative_binomial
      random_pdf_negative_binomial random_pdf_normal random_pdf_poisson random_pdf_uniform random_poisson
      ravel_multi_index rcbrt reset_arrays rmsprop_update rmspropalex_update sample_gamma
      sample_generalized_negative_binomial sample_negative_binomial sample_poisson scatter_nd shape_array signsgd_update
      signum_update size_array smooth_l1 space_to_depth unravel_index
    ].freeze

    class << self
      def message(what) = "#{what} is left out of belay/mxnet; see docs/migrating.md in the belay gem"

      def constants_of(scope, names)
        scope.define_singleton_method(:const_missing) do |name|
          names.include?(name.to_sym) ? raise(Error, LeftOut.message("#{scope}::#{name}"), caller) : super(name)
        end
        scope.private_class_method :const_missing
      end

      # With a `respond_to_missing?` of its own to ask, Ruby does not probe for `to_ary` by raising.
      def methods_of(side, names, prefix = "The operator ")
        side.define_method(:respond_to_missing?) { |_name, _all| false }
        side.define_method(:method_missing) do |name, *arguments, &block|
          raise Error, LeftOut.message("#{prefix}#{name}"), caller if names.include?(name)
          raise Slips.error(self, name, arguments, "an #{self.class} (#{dtype} #{shape})", nil) if self in NDArray

          super(name, *arguments, &block)
        end
        side.__send__(:private, :method_missing, :respond_to_missing?)
      end
    end

    constants_of MXNet, %i[
      AttrScope CachedOp Executor Gluon IO Init Initializer LibMXNet Metric Module NArrayHelper Name OpInfo
      Registry Symbol
    ]
    constants_of NDArray, %i[Contrib Internal Linalg Sparse]
    constants_of Optimizer, %i[Registry Test Updater]
    [NDArray, NDArray.singleton_class, NDArray::Ops.singleton_class].each { methods_of _1, OPERATORS }
    methods_of NDArray::Random.singleton_class, %i[gamma generalized_negative_binomial negative_binomial poisson]
    methods_of Utils.singleton_class, %i[check_sha1 download get_repo_file_url get_repo_url], "MXNet::Utils."
  end
  private_constant :LeftOut
end
