//! Builds a sparse linear program for Clarabel. Its interior-point method takes thousands of hosts, which a simplex cannot.

use anyhow::{Result, ensure};
use clarabel::algebra::CscMatrix;
use clarabel::solver::{DefaultSettings, DefaultSolver, IPSolver, NonnegativeConeT};

/// A position among the values of the solution.
pub type Variable = usize;

/// The solver takes constraints of the form `matrix * values <= limits`.
#[derive(Default)]
pub struct LinearProgram {
    costs: Vec<f64>,
    limits: Vec<f64>,
    /// These three hold the entries of the matrix that are not 0.
    rows: Vec<usize>,
    columns: Vec<Variable>,
    factors: Vec<f64>,
}

impl LinearProgram {
    pub fn add_variable(&mut self, cost: f64) -> Variable {
        self.costs.push(cost);
        self.costs.len() - 1
    }

    /// The variable costs its absolute value, by way of another that is at least as large.
    pub fn add_variable_with_cost_of_size(&mut self) -> Variable {
        let (variable, size) = (self.add_variable(0.0), self.add_variable(1.0));
        for sign in [1.0, -1.0] {
            self.require_at_least(0.0, [(size, 1.0), (variable, sign)]);
        }
        variable
    }

    pub fn require_at_least(&mut self, least: f64, sum: impl IntoIterator<Item = (Variable, f64)>) {
        for (variable, factor) in sum {
            self.rows.push(self.limits.len());
            self.columns.push(variable);
            self.factors.push(-factor);
        }
        self.limits.push(-least);
    }

    /// The values may be inexact where the numbers differ by many orders of magnitude, so the caller must check them.
    pub fn minimise(self) -> Result<Vec<f64>> {
        let Self { costs, limits, rows, columns, factors } = self;
        let matrix = CscMatrix::new_from_triplets(limits.len(), costs.len(), rows, columns, factors);
        let no_squares = CscMatrix::zeros((costs.len(), costs.len()));
        let settings = DefaultSettings { verbose: false, ..DefaultSettings::default() };
        let cones = [NonnegativeConeT(limits.len())];
        let mut solver = DefaultSolver::new(&no_squares, &costs, &matrix, &limits, &cones, settings)?;
        solver.solve();
        ensure!(solver.solution.x.iter().all(|value| value.is_finite()), "it has no solution");
        Ok(solver.solution.x)
    }
}
