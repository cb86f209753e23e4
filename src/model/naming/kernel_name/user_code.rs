//! Finds the user's own code in the name of a kernel that a portability layer launched.

use super::function::{Function, list_items};
use super::mangled;

const LIBRARIES: [&str; 2] = ["RAJA::", "amrex::"];
/// The functions of those libraries that only pass a lambda on have one of these in their names.
const LOOP_WORDS: [&str; 4] = ["For", "forall", "launch", "ReduceOps"];

/// Returns `cfd::Solver::flux::lambda#1` for a kernel of Kokkos, RAJA or AMReX, or `flux:112` for a loop of OpenMP offload. The name
/// is the same for every build of the code. Any other kernel gives `None`.
pub fn user_code_name(full: &str) -> Option<String> {
    offloaded_loop(full).or_else(|| kokkos_functor(full)).or_else(|| lambda_of_loop(full))
}

/// The compiler's name is `__omp_offloading_DEVICE_FILE_PROCEDURE_lLINE`.
fn offloaded_loop(full: &str) -> Option<String> {
    let rest = full.strip_prefix("__omp_offloading_")?;
    let rest = rest.strip_suffix(".kd").unwrap_or(rest).splitn(3, '_').nth(2)?;
    let (procedure, line) =
        rest.rsplit_once("_l").filter(|(_, line)| line.starts_with(|c: char| c.is_ascii_digit()))?;
    let procedure = match procedure.strip_prefix("_Q") {
        // Flang writes names in lower case, with a capital before each of the module, the host and the procedure.
        Some(scopes) => scopes.rsplit(|c: char| c.is_ascii_uppercase()).next()?.to_owned(),
        None => mangled::function_name(procedure).map_or(procedure.into(), |(name, _)| name),
    };
    Some(format!("{procedure}:{line}"))
}

/// The launcher's first template argument is a pattern like `ParallelFor`, whose first argument is the user's functor.
fn kokkos_functor(full: &str) -> Option<String> {
    let mut function = Some(full).filter(|full| full.contains("Kokkos::Impl::")).and_then(Function::parse)?;
    if !function.name.starts_with("Kokkos::Impl::") {
        return None;
    }
    while function.name.starts_with("Kokkos::Impl::") {
        let first = list_items(function.template.strip_prefix('<')?.strip_suffix('>')?)[0];
        let Some(inner) = Function::parse(first) else { return Some(first.into()) };
        function = inner;
    }
    Some(match function.name.split_once("::{") {
        Some((enclosing, lambda)) => {
            format!("{enclosing}::lambda{}", lambda[lambda.rfind('#')?..].trim_end_matches('}'))
        }
        None => function.name,
    })
}

/// RAJA and AMReX pass the user's lambda through lambdas of their own, at no fixed place among the template arguments.
fn lambda_of_loop(full: &str) -> Option<String> {
    let library = LIBRARIES.into_iter().find(|library| full.contains(library))?;
    if !Function::parse(full)?.name.starts_with(library) {
        return None;
    }
    let lambda = |(at, _): (usize, &str)| {
        let number = full[at..].split_once(")#")?.1.split('}').next()?;
        Some((function_before(&full[..at])?, number))
    };
    let lambdas = || full.match_indices("::{lambda").filter_map(lambda);
    let is_loop = |function: &str| LOOP_WORDS.iter().any(|word| function.contains(word));
    // The library's own kernels, like that of `amrex::FabArray::setVal`, have no lambda of the user's.
    let (function, number) = lambdas()
        .find(|(function, _)| !function.starts_with(library))
        .or_else(|| lambdas().find(|(function, _)| !is_loop(function)))?;
    Some(format!("{function}::lambda#{number}"))
}

/// The name, without template arguments, of the function whose signature `text` ends with.
fn function_before(text: &str) -> Option<String> {
    let (mut depth, mut letters) = (0_usize, Vec::new());
    for letter in text.trim_end_matches(" const").chars().rev() {
        match letter {
            ')' | '>' => depth += 1,
            '(' | '<' if depth > 0 => depth -= 1,
            _ if depth > 0 => {}
            _ if letter.is_alphanumeric() || matches!(letter, '_' | ':') => letters.push(letter),
            _ => break,
        }
    }
    Some(letters.into_iter().rev().collect::<String>().trim_start_matches(':').to_owned())
        .filter(|name| !name.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_kernel_is_known_by_the_users_code() {
        let kokkos = |functor: &str| {
            format!(
                "void Kokkos::Impl::hip_parallel_launch_local_memory<Kokkos::Impl::ParallelFor<{functor}, \
                 Kokkos::RangePolicy<Kokkos::HIP>, Kokkos::HIP>, 1024u, 1u>(int)"
            )
        };
        let raja = |lambda: &str| {
            format!(
                "void RAJA::policy::hip::impl::forallp_hip_kernel<RAJA::hip_exec<256ul>, {lambda}, long>({lambda}, long)"
            )
        };
        let amrex = |lambda: &str| {
            format!(
                "void amrex::launch_global<256, amrex::ParallelFor<256, {lambda}>(amrex::Box const&, {lambda}&&)::{{lambda()#1}}>(int)"
            )
        };
        for (full, name) in [
            (kokkos("sea::Grid::relax(double)::{lambda(int, int)#2}"), "sea::Grid::relax::lambda#2"),
            (kokkos("sea::Mix<sea::Salt<3>, true>"), "sea::Mix"),
            (kokkos("Kokkos::Impl::CombinedFunctorReducer<Norm, Kokkos::Sum<double>, void>"), "Norm"),
            ("__omp_offloading_fd00_1a2b__QMsea_modPmix_layers_l31.kd".into(), "mix_layers:31"),
            ("__omp_offloading_fd00_1a2b__ZN3sea4Grid5relaxEPd_l7".into(), "sea::Grid::relax:7"),
            (raja("perf::Triad::run<256ul>(perf::Variant)::{lambda(long)#2}"), "perf::Triad::run::lambda#2"),
            (
                amrex("Sea::advect(amrex::MultiFab&, double) const::{lambda(int, int, int)#3}"),
                "Sea::advect::lambda#3",
            ),
            (
                amrex("amrex::FabArray<amrex::FArrayBox>::setVal(double)::{lambda(int, int, int)#1}"),
                "amrex::FabArray::setVal::lambda#1",
            ),
            ("__omp_offloading_10302_ff_main_l9_1".into(), "main:9_1"),
        ] {
            assert_eq!(user_code_name(&full).as_deref(), Some(name));
        }
        assert_eq!(user_code_name("void user<Kokkos::Impl::View>(int)"), None);
    }
}
