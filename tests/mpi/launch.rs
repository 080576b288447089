//! Runs a test on several ranks.

#[path = "mpirun.rs"]
mod mpirun;

use ceed::Ceed;
use ceed::mpi::rsmpi::traits::Communicator;
use ceed::mpi::{Team, rsmpi};

pub type Outcome<R = ()> = Result<R, Box<dyn std::error::Error>>;

const CHILD: &str = "CEED_TEST_CHILD";
const DONE: &str = "this rank has passed";

/// Starts the current test again on each of these numbers of ranks. There, this calls `body` and exits.
pub fn on_ranks(counts: &[usize], body: impl FnOnce(&Team, &Ceed) -> Outcome) {
    on_ranks_of("auto", counts, body);
}

pub fn on_ranks_of(resource: &str, counts: &[usize], body: impl FnOnce(&Team, &Ceed) -> Outcome) {
    if std::env::var_os(CHILD).is_some() {
        let universe = rsmpi::initialize().unwrap();
        let team = Team::new(&universe.world()).unwrap();
        let run = std::panic::AssertUnwindSafe(|| body(&team, &team.open(resource).unwrap()).unwrap());
        if std::panic::catch_unwind(run).is_err() {
            universe.world().abort(1);
        }
        println!("{DONE}");
        drop((team, universe));
        std::process::exit(0);
    }
    for &ranks in counts {
        let mut command = mpirun::mpirun(ranks, std::env::current_exe().unwrap());
        command.args(["--exact", std::thread::current().name().unwrap(), "--include-ignored", "--nocapture"]);
        let output = command.env(CHILD, "1").output().expect("mpirun is installed");
        let [out, error] = [&output.stdout, &output.stderr].map(|text| String::from_utf8_lossy(text));
        assert!(
            output.status.success() && out.matches(DONE).count() == ranks,
            "{ranks} ranks:\n{out}{error}"
        );
        print!(
            "{}",
            out.lines()
                .filter_map(|line| Some(format!("{}\n", line.split_once("note: ")?.1)))
                .collect::<String>()
        );
    }
}

#[track_caller]
pub fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    use ceed_conformance::model::{add, norm};
    assert_eq!(found.len(), expected.len());
    let distance = norm(&add(found, -1.0, expected));
    assert!(
        distance <= tolerance * norm(expected),
        "{distance:e} from a vector of norm {:e}",
        norm(expected)
    );
}

#[track_caller]
pub fn assert_fails<R>(outcome: ceed::Result<R>, words: &str) {
    let message = outcome.err().expect("it should have failed").to_string();
    assert!(message.contains(words), "no {words:?} in {message:?}");
}
