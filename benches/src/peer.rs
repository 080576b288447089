//! Runs a peer as a process of its own, so that its crash or its broken GPU context costs us nothing.

use std::ffi::OsStr;
use std::fmt::Debug;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, bail, ensure};

/// A process that answers on its standard output, a line at a time. Its errors go to ours.
pub struct Process {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Process {
    /// Starts `command`.
    pub fn start(command: &mut Command) -> Result<Self> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let answers = BufReader::new(child.stdout.take().context("it has no output")?);
        Ok(Self { child, answers })
    }

    /// Sends the parts of a request, and waits for the answer.
    pub fn ask(&mut self, request: &[&[u8]]) -> Result<String> {
        let input = self.child.stdin.as_mut().context("it has ended")?;
        let mut answer = String::new();
        let sent = request.iter().try_for_each(|part| input.write_all(part));
        if sent.is_err() || self.answers.read_line(&mut answer)? == 0 {
            bail!("its process ended ({})", self.child.wait()?);
        }
        Ok(answer.trim().into())
    }

    /// Like [`ask`](Self::ask), for an answer that is one number.
    pub fn number(&mut self, request: &[&[u8]]) -> Result<f64> {
        let answer = self.ask(request)?;
        answer.parse().with_context(|| format!("it answered {answer:?}"))
    }

    /// Sends the line `OPERATION CALLS`, which is answered by the seconds per call.
    pub fn time(&mut self, operation: impl Debug, calls: usize) -> Result<f64> {
        self.number(&[format!("{operation:?} {calls}\n").as_bytes()])
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Waiting closes its input first, which tells it to end.
        let _ = self.child.wait();
    }
}

/// Compiles C `source` against the libCEED in `LIBCEED_DIR`, and starts it on each of the resources that this has.
pub fn libceed(
    source: &str,
    resources: &[&str],
    device: Option<usize>,
    folder: &Path,
) -> Result<Vec<Process>> {
    let tree = std::env::var_os("LIBCEED_DIR").context("set LIBCEED_DIR to a built libCEED tree")?;
    let tree = std::path::absolute(tree)?;
    let (include, lib) = (format!("-I{}/include", tree.display()), format!("-L{}/lib", tree.display()));
    let source = [include_str!("../peers/libceed.h"), source].concat();
    let program = compile("cc", &source, &[&include, &lib, "-lceed", "-ldl", "-lm"], folder)?;

    let options = device.map(|device| format!(":device_id={device}")).unwrap_or_default();
    let start = |resource: &&str| {
        let mut command = Command::new(&program);
        // Its default handler ends the process at an error; others would let wrong times through.
        command.arg(format!("{resource}{options}")).env_remove("CEED_ERROR_HANDLER");
        let mut process = Process::start(&mut command)?;
        let name = process.ask(&[]).with_context(|| format!("libCEED cannot open {resource}"))?;
        ensure!(name.contains(resource), "{name} answers for {resource}");
        println!("peer: {name}");
        Ok(process)
    };
    Ok(resources
        .iter()
        .map(start)
        .filter_map(|peer| peer.inspect_err(|error| println!("no peer: {error:#}")).ok())
        .collect())
}

/// Compiles C `source` against PETSc in `folder`, and returns the command that starts it on one thread.
pub fn petsc(source: &str, folder: &Path) -> Result<Command> {
    let program = output(Command::new("pkg-config").args(["--cflags", "--libs", "petsc"]))
        .and_then(|flags| compile("mpicc", source, &Vec::from_iter(flags.split_whitespace()), folder))
        .context("PETSc is not usable (on Debian, install petsc-dev)")?;
    let mut command = on_one_thread(program);
    // OpenBLAS should choose its own kernels, and PETSc should run with its defaults.
    for variable in ["OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PETSC_OPTIONS"] {
        command.env_remove(variable);
    }
    // One process needs neither Open MPI's daemon nor a network.
    command
        .env("OMPI_MCA_ess_singleton_isolated", "1")
        .env("OMPI_MCA_btl", "self")
        .env("OMPI_MCA_pml", "ob1");
    Ok(command)
}

/// Compiles C++ `source` against Ceres in `folder`, and returns the command that starts it on one thread.
pub fn ceres(source: &str, folder: &Path) -> Result<Command> {
    let program = output(Command::new("pkg-config").args(["--cflags", "--libs", "eigen3", "libglog"]))
        .map(|flags| format!("-std=c++17 -DNDEBUG -lceres {flags}"))
        .and_then(|flags| compile("g++", source, &Vec::from_iter(flags.split_whitespace()), folder))
        .context("Ceres is not usable (on Debian, install libceres-dev and pkg-config)")?;
    Ok(on_one_thread(program))
}

/// The command that runs Python `source` on one thread, with the `python3` on the path.
pub fn python(source: &str) -> Command {
    let mut command = on_one_thread("python3");
    command.args(["-c", source]);
    command
}

fn on_one_thread(program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new(program);
    command.env("OMP_NUM_THREADS", "1").env("OPENBLAS_NUM_THREADS", "1");
    command
}

/// Compiles `source` in `folder`, once. The program looks for its libraries where the linker's `flags` do.
pub fn compile(compiler: &str, source: &str, flags: &[&str], folder: &Path) -> Result<PathBuf> {
    let program =
        folder.join(format!("peer-{:x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(source)));
    if program.exists() {
        return Ok(program);
    }
    let file = program.with_extension("c");
    std::fs::write(&file, source)?;
    std::fs::write(folder.join("peer.h"), include_str!("../peers/peer.h"))?;
    let folders = flags.iter().filter_map(|flag| flag.strip_prefix("-L"));
    let mut compiler = Command::new(compiler);
    compiler.arg("-O2").arg(file).arg("-o").arg(&program).args(flags);
    output(compiler.args(folders.map(|folder| format!("-Wl,-rpath,{folder}"))))?;
    Ok(program)
}

/// What a command prints, if it succeeds.
pub fn output(command: &mut Command) -> Result<String> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output = command.output().with_context(|| format!("cannot run {name}"))?;
    ensure!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(String::from_utf8(output.stdout)?)
}
