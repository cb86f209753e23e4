//! Makes one bar of a conversion's activities, so that the bar neither starts again nor is full while work remains.
//!
//! Which activities a conversion needs is not known in advance, so each gets a share of what is left of the bar.

#[derive(Default)]
pub struct OverallProgress {
    activity: &'static str,
    /// Where the activity began, and where the bar stands. Both are between 0 and 1.
    began: f64,
    reached: f64,
}

impl OverallProgress {
    /// `fraction` is how much of the activity is done.
    pub fn percent(&mut self, activity: &'static str, fraction: f64) -> u64 {
        if activity != self.activity {
            self.activity = activity;
            self.began = self.reached;
        }
        let share = (1.0 - self.began) * share_of_the_rest(activity);
        self.reached = self.reached.max(self.began + share * fraction);
        (self.reached * 100.0) as u64
    }
}

fn share_of_the_rest(activity: &str) -> f64 {
    match activity {
        "Opening" => 0.1,
        "Converting" | "Finishing" => 0.9,
        _ => 0.3,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bar_only_grows_and_is_never_full() {
        let mut overall = OverallProgress::default();
        let mut shown = Vec::new();
        for activity in ["Opening", "Scanning", "Sizing", "Sizing", "Converting", "Finishing"] {
            shown.extend([0.0, 0.6, 0.5, 1.0].map(|fraction| overall.percent(activity, fraction)));
        }
        assert!(shown.is_sorted());
        assert_eq!((shown[0], shown[shown.len() - 1]), (0, 99));
    }
}
