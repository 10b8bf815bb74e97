//! `gaia_ml explore`: compiles a model at several precisions and tile budgets, and shows what each buys.

mod axis;
mod page;
mod point;
mod terminal;

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::thread;

use gaia_dialects::error;
use gaia_passes::Options;
use itertools::Itertools;
use serde_json::json;

use self::point::{
    Compiled, FLOAT, Figures, MAX_TILES, Metric, OWN, Point, QUANTIZE, Remark, Request, SCHEDULE_DTYPE, front,
};
use super::failure::{During, Failure};
use super::job::{Job, STACK_BYTES};
use super::model_flags::ModelFlags;
use super::print;
use super::session::Session;
use crate::Toolchain;
use crate::feedback::mark_earlier_simulation;
use crate::progress::Progress;
use crate::project::{CHECKSUMS, Destination, EventFlags, Files, GENERATED_FILES, MANIFEST};
use crate::report::Facts;
use crate::report::text::{counted, plain, shortened};

const PRECISIONS: [&str; 4] = [FLOAT, "int32", "int16", "int8"];
const PAGE: &str = "explore.html";

#[derive(clap::Args)]
pub struct ExploreFlags {
    #[command(flatten)]
    model: ModelFlags,
    /// The tile budgets to try [default: none, and the powers of two up to twice the tiles that this takes]
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    tiles: Vec<NonZeroUsize>,
    /// The precisions to try [default: all, or those of a model that comes quantised]
    #[arg(long, value_name = "TYPE,...", value_delimiter = ',', value_parser = PRECISIONS)]
    precisions: Vec<String>,
    /// Write a page of plots here, and each point on the front as a project
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Replace the generated files of an exploration that is already there. Other files stay
    #[arg(long, requires = "output")]
    force: bool,
    #[command(flatten)]
    events: EventFlags,
    /// How many points to compile at once [default: one for each core]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Print the result, or the error, as JSON
    #[arg(long)]
    json: bool,
}

/// The points, by precision and then by tiles.
struct Exploration {
    model_name: String,
    metric: Metric,
    points: Vec<Point>,
}

pub fn explore(flags: &ExploreFlags, options: Options, toolchain: &Toolchain) -> Result<(), Failure> {
    let progress = Progress::start("Reading the model");
    let job = Job { model: &flags.model.open()?, flags: &flags.model, events: &flags.events, toolchain };
    let destination = flags.output.as_deref().map(|directory| Destination {
        directory,
        force: flags.force,
        inputs: job.inputs(&options),
    });
    destination.iter().try_for_each(Destination::check).during("output")?;
    let explorer = Explorer { flags, job: &job, options: &options, metric: Metric::of(&options), progress: &progress };
    let mut exploration = explorer.run()?;

    let mut files = Files::default();
    for point in exploration.points.iter_mut().filter(|point| point.on_front && destination.is_some()) {
        let Ok(compiled) = &point.outcome else { continue };
        let folder =
            format!("{}_{}", point.request.precision, counted(compiled.figures.tiles, "tile").replace(' ', "_"));
        progress.now(&format!("Writing {folder}"));
        files.add_folder(&folder, job.project(&compiled.lowered)?.files);
        point.project = Some(folder);
    }
    let mut result = json!({
        "model_name": job.model.name(),
        "label": "modelled",
        "latency_metric": exploration.metric.name,
        "points": exploration.points.iter().map(Point::json).collect_vec(),
    });
    let mut remarks = Vec::new();
    if let Some(destination) = &destination {
        // One manifest lists the files of all the projects, so that they are replaced together and none goes stale.
        files.extend([(PAGE.to_owned(), page::html(&exploration)), (MANIFEST.to_owned(), String::new())]);
        files.insert(CHECKSUMS.to_owned(), String::new());
        let mut manifest = result.clone();
        manifest[GENERATED_FILES] = json!(files.keys().collect_vec());
        files.insert(MANIFEST.to_owned(), format!("{manifest:#}\n"));
        remarks = destination.install(&files, mark_earlier_simulation).during("output")?;
    }
    drop(progress);
    crate::ir_file::show_diagnostics(&remarks, None);
    let page = flags.output.as_ref().map(|directory| directory.join(PAGE).display().to_string());
    if flags.json {
        result["output"] = json!(flags.output.as_ref().map(|directory| directory.to_string_lossy()));
        result["report_path"] = json!(page);
        return print(&format!("{result:#}\n"));
    }
    let ending = page.map_or_else(
        || "With -o DIR, each point on the front is written as a project, beside a page of plots.".to_owned(),
        |page| format!("Report: {page}"),
    );
    print(&format!("{}\n{ending}\n", terminal::text(&exploration)))
}

struct Explorer<'a> {
    flags: &'a ExploreFlags,
    job: &'a Job<'a>,
    options: &'a Options,
    metric: Metric,
    progress: &'a Progress,
}

impl Explorer<'_> {
    fn run(&self) -> Result<Exploration, Failure> {
        let own = self.examine()?;
        let (precisions, mut budgets) = self.plan(own).during("options")?;
        // The largest budget goes first: what it refuses is refused by all, and it says how far to go.
        let largest = budgets.pop().flatten();
        let request = |name: &String| Request { precision: name.clone(), is_own: name == own, budget: largest };
        let mut points = self.compile(&precisions.iter().map(request).collect_vec());
        let smaller = points.iter().filter_map(|point| Some((point, point.outcome.as_ref().ok()?))).flat_map(
            |(point, compiled)| {
                let end = largest.unwrap_or(2 * compiled.figures.tiles + 1).min(compiled.device_tiles);
                let ladder = (0..).map(|power| 1 << power).take_while(|&budget| budget < end).map(Some).collect();
                let budgets = if self.flags.tiles.is_empty() { ladder } else { budgets.clone() };
                budgets.into_iter().map(|budget| Request { budget, ..point.request.clone() })
            },
        );
        points.extend(self.compile(&smaller.collect_vec()));
        if points.iter().all(|point| point.outcome.is_err()) {
            // There is nothing to show, so the first refusal is the command's error.
            points.remove(0).outcome?;
        }
        points.sort_by_key(|point| {
            let (precision, budget) =
                (precisions.iter().position(|name| *name == point.request.precision), point.request.budget);
            (precision, point.figures().map(|figures| figures.tiles), budget.unwrap_or(usize::MAX))
        });
        let marks = front(&points.iter().map(Point::figures).collect_vec());
        points.iter_mut().zip(marks).for_each(|(point, mark)| point.on_front = mark);
        Ok(Exploration { model_name: shortened(&plain(self.job.model.name()), 60), metric: self.metric, points })
    }

    /// The precisions, and the budgets that the user names, in rising order.
    fn plan(&self, own: &str) -> gaia_dialects::Result<(Vec<String>, Vec<Option<usize>>)> {
        let (flags, quantize) = (self.flags, self.options.optional::<String>(QUANTIZE)?);
        let quantize = quantize.or(self.options.optional(SCHEDULE_DTYPE)?);
        let limit = self.options.optional::<usize>(MAX_TILES)?;
        let clash =
            |one, list| Err(error!("--{one} and --{list} cannot be given together").help(format!("keep --{list}")));
        let precisions = match (quantize, &flags.precisions[..]) {
            (Some(_), [_, ..]) => return clash(QUANTIZE, "precisions"),
            (Some(only), []) => vec![only],
            (None, []) if own == OWN => vec![OWN.into()],
            (None, []) => PRECISIONS.map(String::from).into(),
            (None, named) => named.iter().unique().cloned().collect(),
        };
        match (limit, &flags.tiles[..]) {
            (Some(_), [_, ..]) => clash(MAX_TILES, "tiles"),
            (limit, []) => Ok((precisions, vec![limit])),
            (None, named) => Ok((precisions, named.iter().map(|budget| Some(budget.get())).sorted().dedup().collect())),
        }
    }

    /// The model's own precision. It also reads the data file, whose faults should not have to wait for the searches.
    fn examine(&self) -> Result<&'static str, Failure> {
        let Job { model, flags, events, toolchain } = self.job;
        let options = Request { precision: FLOAT.into(), is_own: true, budget: None }.options(self.options);
        let mut session = Session::start(model, &flags.import, options, toolchain)?;
        session.advance_to("math")?;
        if events.data_file.is_some() {
            session.module.model().and_then(|model| events.read_for(model)).during("data")?;
        }
        let mut ops = session.module.functions().flat_map(|function| &function.regions).flat_map(|body| &body.ops);
        Ok(if ops.any(|op| op.dialect() == "qnn") { OWN } else { FLOAT })
    }

    /// In the order of the requests, however the threads take turns.
    fn compile(&self, requests: &[Request]) -> Vec<Point> {
        let jobs = self.flags.jobs.or(thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        let (next, (done, points)) = (AtomicUsize::new(0), mpsc::channel());
        let work = || {
            let taken = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            for (index, request) in taken.map_while(|index| Some((index, requests.get(index)?))) {
                self.progress.now(&format!("Compiling {request} ({} of {})", index + 1, requests.len()));
                let point = Point {
                    request: request.clone(),
                    outcome: self.compile_one(request),
                    on_front: false,
                    project: None,
                };
                done.send((index, point)).ok();
            }
        };
        thread::scope(|scope| {
            // If a thread cannot start, the others do its share.
            (1..jobs.min(requests.len()))
                .for_each(|_| drop(thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work)));
            work();
        });
        points.try_iter().sorted_by_key(|(index, _)| *index).map(|(_, point)| point).collect()
    }

    fn compile_one(&self, request: &Request) -> Result<Compiled, Failure> {
        let lowered = self.job.lower(request.options(self.options), &|_| {})?;
        let manifest = gaia_target_aie1::describe(&lowered.module).during("aie1")?.json();
        Ok(Compiled {
            figures: Figures::read(&manifest, self.metric),
            accuracy: manifest["accuracy"]["model"].clone(),
            device_tiles: Facts::new(&manifest, &[]).device_tiles(),
            lowered,
        })
    }
}

impl Exploration {
    /// The points that compiled, with their indices.
    fn compiled(&self) -> impl Iterator<Item = (usize, &Point, Figures)> + Clone {
        self.points.iter().enumerate().filter_map(|(index, point)| Some((index, point, point.figures()?)))
    }

    /// The precisions at which some point compiled.
    fn precisions(&self) -> Vec<&str> {
        self.compiled().map(|(_, point, _)| point.request.precision.as_str()).unique().collect()
    }

    /// Each refusal and warning once, after a heading that names its points.
    fn remarks(&self) -> Vec<(String, String)> {
        let all = self.points.iter().map(|point| (&point.request, point.remarks())).collect_vec();
        let heading = |remark: &Remark| {
            let (sharing, others): (Vec<_>, Vec<_>) = all.iter().partition(|entry| entry.1.contains(remark));
            let name = |request: &Request| {
                let is_general = others.iter().all(|other| other.0.precision != request.precision);
                if is_general { request.precision.clone() } else { request.to_string() }
            };
            format!("{} for {}", remark.kind, sharing.iter().map(|entry| name(entry.0)).unique().join(", "))
        };
        let remarks = all.iter().flat_map(|entry| &entry.1).unique();
        remarks.map(|remark| (plain(&heading(remark)), plain(&remark.text))).collect()
    }
}
