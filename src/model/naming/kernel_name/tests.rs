use std::collections::BTreeSet;

use super::short::short_kernel_names;

fn check(cases: &[(impl AsRef<str>, &str)]) {
    let full: Vec<_> = cases.iter().map(|(full, _)| full.as_ref()).collect();
    let short: Vec<_> = cases.iter().map(|(_, short)| *short).collect();
    assert_eq!(short_kernel_names(&full), short);
}

#[test]
fn the_function_is_enough_for_a_kernel_without_namesakes() {
    check(&[
        ("void ns::k<4, F<float> >(int, F<float>)", "ns::k"),
        ("void ns::k<4, F<float> >(int, F<float>)", "ns::k"),
        ("Cijk_Ailk_Bljk_SB_MT64x64.kd", "Cijk_Ailk_Bljk_SB_MT64x64.kd"),
        ("void cut_off<int, flo", "void cut_off<int, flo"),
        ("_ZN2ck12_GLOBAL__N_14gemmIDF16_Li4EEEvPT_", "ck::(anonymous namespace)::gemm"),
    ]);
}

#[test]
fn plain_templates_and_overloads_show_their_arguments() {
    check(&[
        ("void axpy<float>(float*)", "axpy<float>"),
        ("void axpy<double>(double*)", "axpy<double>"),
        ("void tile<64, 2, 16>(int)", "tile<64, 2, 16>"),
        ("void tile<64, 4, 16>(int)", "tile<64, 4, 16>"),
        ("void cache<__hip_bfloat16, (vllm::Format)0>()", "cache<Format=0>"),
        ("void cache<__hip_bfloat16, (vllm::Format)1>()", "cache<Format=1>"),
        ("copy(int, float*)", "copy(float*)"),
        ("copy(int, float const*)", "copy(float const*)"),
        ("void S<unsigned int>::run<2>()", "S::run<unsigned int>"),
        ("void S<int>::run<2>()", "S::run<int>"),
        ("void k<first_namespace::Functor, 1024>()", "k<first_namespace>"),
        ("void k<other_namespace::Functor, 1024>()", "k<other_namespace>"),
    ]);
}

#[test]
fn pytorch_kernels_show_their_operation() {
    let kernel =
        |body: &str| format!("void at::native::k<4, at::native::{body}, std::array<char*, 2ul> >(int)");
    let dispatched = |function: &str, case: u32, number_type: &str| {
        kernel(&format!(
            "{function}(at::TensorIteratorBase&)::{{lambda()#1}}::operator()() const::{{lambda()#{case}}}\
             ::operator()() const::{{lambda({number_type})#1}}"
        ))
    };
    check(&[
        (dispatched("GeluCUDAKernelImpl", 2, "float"), "at::native::k<GeluCUDAKernelImpl>"),
        (dispatched("copy_kernel", 2, "float"), "at::native::k<copy_kernel, float>"),
        (dispatched("copy_kernel", 4, "c10::BFloat16"), "at::native::k<copy_kernel, BFloat16>"),
        (kernel("FillFunctor<long>"), "at::native::k<FillFunctor>"),
        (kernel("BinaryFunctor<float, at::native::DivFunctor<float> >"), "at::native::k<DivFunctor>"),
        (
            kernel("BinaryFunctor<float, at::native::MulFunctor<float> >"),
            "at::native::k<MulFunctor, BinaryFunctor>",
        ),
        (
            kernel("AUnaryFunctor<float, at::native::MulFunctor<float> >"),
            "at::native::k<MulFunctor, AUnaryFunctor>",
        ),
    ]);
}

#[test]
fn amrex_kernels_show_where_their_lambda_was_written() {
    let kernel = |body: &str| {
        let wrapper = format!(
            "amrex::ParallelFor<256, {body}, 3>(amrex::BoxND<3> const&, {body} const&)::{{lambda()#1}}"
        );
        format!("void amrex::launch_global<256, {wrapper}>({wrapper})")
    };
    check(&[
        (kernel("init(amrex::MultiFab&)::{lambda(int, int, int)#1}"), "init::lambda#1"),
        (kernel("Heat::step(double)::{lambda(int, int, int)#1}"), "Heat::step::lambda#1"),
        (kernel("Heat::step(double)::{lambda(int, int, int)#2}"), "Heat::step::lambda#2"),
        (kernel("fill()::{lambda(int)#1}"), "fill::lambda#1<fill, lambda(int)>"),
        (kernel("fill()::{lambda(int, int)#1}"), "fill::lambda#1<fill, lambda(int, int)>"),
    ]);
}

#[test]
fn kokkos_and_raja_kernels_are_read_as_llvm_writes_them() {
    let kokkos = |body: &str, tag: &str| {
        format!(
            "void Kokkos::launch<Kokkos::Impl::ParallelFor<{body}, Kokkos::RangePolicy<Kokkos::HIP{tag}>, Kokkos::HIP>, 1024u>()"
        )
    };
    let raja = |body: &str| {
        format!("void RAJA::forall<RAJA::hip_exec<256ul>, RAJA::Iterator<long>, {body}, long>(long)")
    };
    check(&[
        (kokkos("main::'lambda'(int)", ""), "Kokkos::launch<main::lambda#1>"),
        (kokkos("main::'lambda0'(int)", ""), "Kokkos::launch<main::lambda#2>"),
        (kokkos("md::Pair<Kokkos::HIP>", ", md::TagForce<1>"), "Kokkos::launch<Pair, TagForce>"),
        (kokkos("md::Pair<Kokkos::HIP>", ", md::TagPack"), "Kokkos::launch<Pair, TagPack>"),
        (raja("void perf::DAXPY::run<256ul>(perf::Variant)::'lambda'(long)"), "RAJA::forall<DAXPY::run>"),
        (raja("solve()::$_0"), "RAJA::forall<solve::$_0>"),
        (raja("solve()::$_1"), "RAJA::forall<solve::$_1>"),
    ]);
}

#[test]
fn mangled_names_show_their_identifiers_and_integers() {
    check(&[
        ("_ZN2ck5entryINS_4NormIDF16bLi64EEEEEvS1_", "ck::entry<Norm, bfloat16>"),
        ("_ZN2ck5entryINS_4NormIDF16_Li64EEEEEvS1_", "ck::entry<Norm, half, 64>"),
        ("_ZN2ck5entryINS_4NormIDF16_Li128EEEEEvS1_", "ck::entry<Norm, half, 128>"),
        ("_ZN2ck5entryINS_4GemmILNS_4ModeE0EEEEEvS1_", "ck::entry<Gemm, Mode=0>"),
        ("_ZN2ck5entryINS_4GemmILNS_4ModeE1EEEEEvS1_", "ck::entry<Gemm, Mode=1>"),
    ]);
}

#[test]
fn kernels_that_differ_in_nothing_readable_are_numbered() {
    check(&[("void k()", "k (variant 2)"), ("int k()", "k (variant 1)")]);
    check(&[("void k()", "k (variant 3)"), ("int k()", "k (variant 2)"), ("k (variant 1)", "k (variant 1)")]);
}

#[test]
fn any_names_stay_distinct_in_any_order() {
    let pieces: Vec<_> =
        "k|k<|>|<|(|)|, |::| |int|F|1|-|層|屬|{lambda(|)#1}|{|}|'lambda|'|$_|_Z|_ZN|1k|Li|E|*| const"
            .split('|')
            .collect();
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..300 {
        let mut name = || {
            let inside: String =
                (0..random.usize(..7)).map(|_| pieces[random.usize(..pieces.len())]).collect();
            match random.u8(..4) {
                0 => inside,
                1 => format!("_Z1kI{inside}"),
                2 => format!("k({inside})"),
                _ => format!("void k<{inside}>()"),
            }
        };
        let distinct: BTreeSet<String> = (0..60).map(|_| name()).collect();
        let mut full: Vec<_> = distinct.iter().map(String::as_str).collect();
        let mut short = short_kernel_names(&full);
        assert_eq!(short.iter().collect::<BTreeSet<_>>().len(), full.len());
        full.reverse();
        short.reverse();
        assert_eq!(short_kernel_names(&full), short);
    }
}

#[test]
fn deep_nesting_needs_no_stack() {
    let nested = |inside: &str| format!("void k<{}{inside}{}>()", "A<".repeat(100_000), ">".repeat(100_000));
    check(&[(nested("float"), "k<float>"), (nested("double"), "k<double>")]);
}
