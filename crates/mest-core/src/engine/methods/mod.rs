//! Each estimator, as the equations that it hands to the solver.

mod climber;
pub mod degrees_of_freedom;
pub mod dispatch;
pub mod high_breakdown;
pub mod m_estimators;
mod many_rows;
mod subset_search;
