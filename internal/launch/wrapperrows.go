package launch

import "sync"

// A wrapper is a program that runs its argument. An option that its row does not
// name stops the analysis there, unless it is written --name=value or others says more.
type wrapper struct {
	verbs    string // the first words after which it runs a command, if it needs one; separated by spaces, as all lists here
	flags    string // options without a value
	valued   string // options whose value is the next word, or attached
	paired   string // options that take two words
	sets     string // those of the above that give the program a variable, as NAME=VALUE or as two words
	shares   string // those of sets that hold for the further commands too
	batch    string // options after which a debugger starts the program only if a command says so
	unsets   string // options whose value is a variable that the program does not get
	clears   string // options without a value, after which the program gets no variables
	splits   string // those of flags after which the wrapper cuts the next word at its spaces
	enters   string // options whose value is the program's working folder
	commands string // options whose value is a command for a debugger
	stops    string // options after which it is not known what runs, where, or with which variables
	// arguments are the options without which a word after the program is a core file or a process, so that nothing is started.
	arguments string
	others    arity  // what an option takes that is not listed
	operands  int    // words between the options and the command
	separator string // the word between two commands, if it takes several
	assigns   bool   // NAME=VALUE words may come before the command
	loads     bool   // it is the dynamic loader, and the command runs in its own process
	// resets says why the environment does not get through, or is "" if it does.
	resets string
}

// An arity is how many words follow an option.
type arity uint8

const (
	notKnown arity = iota
	noValue
	oneValue
	guessed // one, unless the next word is an option or a program
)

// wrappers holds the rows by the names of their programs.
var wrappers = sync.OnceValue(func() map[string]wrapper {
	// ld.so, started by hand.
	elfLoader := wrapper{flags: "--inhibit-cache", valued: "--library-path --preload --argv0", loads: true}
	mpi := wrapper{
		flags: "--oversubscribe -oversubscribe --nooversubscribe --allow-run-as-root --tag-output -tag-output --timestamp-output " +
			"--merge-stderr-to-stdout --use-hwthread-cpus --report-bindings -report-bindings --display-map -display-map --display-allocation " +
			"--bynode -bynode --pernode -pernode --nolocal -nolocal --quiet --verbose -verbose -l -v -q -prepend-rank -genvall -envall " +
			"-print-rank-map -print-all-exitcodes -disable-auto-cleanup",
		paired: "--mca -mca --gmca -gmca --prtemca --pmixmca -genv -env --genv --env",
		valued: "-n --n -np --np -N -c -ppn --ppn -perhost -npernode --npernode -npersocket --npersocket -H -host --host -hosts --hosts " +
			"-hostfile --hostfile -machinefile --machinefile -f -rf --rankfile --map-by -map-by --bind-to -bind-to --rank-by -rank-by -x " +
			"--cpu-set --cpu-list --cpus-per-proc --cpus-per-rank --timeout --output-filename --output --display --stdin -iface -launcher " +
			"-bootstrap -outfile-pattern -errfile-pattern -d --depth --cpu-bind",
		sets:   "-x -genv -env --genv --env",
		shares: "-x -genv --genv",
		enters: "-wdir --wdir -wd --wd -gwdir",
		stops: "--prefix -prefix --app -app -configfile -path --path -envnone -genvnone -envlist -genvlist --preload-binary -s " +
			"--do-not-launch --tune -tune -am --am -V -h -info",
		others: guessed, separator: ":",
	}
	tini := wrapper{flags: "-s -g -w -v", valued: "-p -e"}
	debugger := wrapper{
		flags: "-q -quiet --quiet -silent --silent -batch --batch -batch-silent --batch-silent -args --args -n -nx --nx -nh --nh -tui --tui " +
			"-return-child-result --return-child-result",
		valued: "-d --directory -i --interpreter", commands: "-ex --ex -iex --iex --eval-command", enters: "-cd --cd",
		stops: "-x --command -p -pid --pid -c -core --core", arguments: "-args --args", batch: "-batch --batch -batch-silent --batch-silent",
	}
	return map[string]wrapper{
		"ld.so":                 elfLoader,
		"ld-linux.so.2":         elfLoader,
		"ld-linux-x86-64.so.2":  elfLoader,
		"ld-linux-aarch64.so.1": elfLoader,
		"ld-musl-x86_64.so.1":   elfLoader,
		"ld-musl-aarch64.so.1":  elfLoader,

		"env":        {flags: "-S", splits: "-S", clears: "- -i --ignore-environment", unsets: "-u --unset", enters: "-C --chdir", assigns: true},
		"sudo":       {flags: "-E -H -n -S -b --preserve-env", valued: "-u -g", assigns: true, resets: "run through sudo, which resets the environment"},
		"nohup":      {},
		"setsid":     {flags: "-f -w -c --fork --wait"},
		"nice":       {valued: "-n", others: noValue},
		"flock":      {flags: "-n -x -s -o -F --nonblock --exclusive --shared", valued: "-w -E --timeout", operands: 1},
		"ionice":     {flags: "-t", valued: "-c -n"},
		"time":       {flags: "-p -v -l -a", valued: "-f -o"},
		"timeout":    {flags: "--foreground --preserve-status -v", valued: "-s -k", operands: 1},
		"stdbuf":     {valued: "-i -o -e"},
		"taskset":    {flags: "-c -a --cpu-list", operands: 1},
		"numactl":    {flags: "-l --localalloc", valued: "-C -N -m -i -p --physcpubind --cpunodebind --membind --interleave --preferred"},
		"chrt":       {flags: "-f -r -o -b -i -R --fifo --rr --other --batch --idle", operands: 1},
		"prlimit":    {others: noValue, stops: "-p --pid -o"},
		"caffeinate": {flags: "-d -i -m -s -u", valued: "-t"},
		"arch":       {flags: "-x86_64 -arm64 -arm64e -i386"},
		"xvfb-run":   {flags: "-a --auto-servernum", valued: "-s -n"},

		"tini": tini, "tini-static": tini, "docker-init": tini,
		"dumb-init": {flags: "-c --single-child -v --verbose", valued: "-r --rewrite"},
		"catatonit": {flags: "-g"},
		"gosu":      {operands: 1},
		"su-exec":   {operands: 1},

		"gdb":       debugger,
		"cuda-gdb":  debugger,
		"lldb":      {flags: "-b --batch -Q", commands: "-o -O -k --one-line"},
		"rr":        {verbs: "record", flags: "-n -h --chaos", valued: "-o -v --env", sets: "-v --env"},
		"heaptrack": {valued: "-o --output"},
		"valgrind":  {others: noValue},
		"strace":    {flags: "-f -c -t -T -r -y -v -q -k", valued: "-e -o -s -P -E --env", sets: "-E --env", stops: "-p", others: guessed},
		"ltrace":    {flags: "-f -c -t -T -r -C -S", valued: "-e -o -s -l -x"},
		"perf": {
			verbs: "stat record trace", others: guessed,
			flags: "-a -g -d -v -q -s -b -B -i -A -T -W -S --all-cpus --detailed --verbose --quiet --no-inherit --append --topdown --per-core " +
				"--per-thread --per-socket --all-user --all-kernel --sample-cpu --no-buildid --no-buildid-cache",
			valued: "-e -o -F -c -C -r -x -M -m -I -D -G -j -k --event --output --freq --count --cpu --repeat --call-graph --metrics " +
				"--mmap-pages --delay --field-separator",
		},
		"nsys": {verbs: "profile launch", others: oneValue, sets: "-e --env-var"},
		"ncu": {
			others: guessed, stops: "-i --import",
			flags: "-f --force-overwrite --nvtx --csv --quiet",
			valued: "-o -k -s -c --export --kernel-name --kernel-name-base --launch-skip --launch-count --set --section --metrics --page " +
				"--target-processes --replay-mode --clock-control --cache-control --import-source --profile-from-start --nvtx-include --log-file",
		},
		"nvprof":            {flags: "-f -s --print-gpu-trace --print-api-trace --csv --analysis-metrics", valued: "-o -m -e --metrics --events --log-file"},
		"compute-sanitizer": {flags: "-q --quiet", others: oneValue},

		"srun": {
			flags: "--pty -l -u -v -O -s -k -K -Q -E -X --label --unbuffered --verbose --quiet --exclusive --overlap --exact --overcommit " +
				"--oversubscribe --no-kill --kill-on-bad-exit --contiguous --spread-job --x11 --preserve-env",
			valued: "-n -N -c -p -t -J -o -e -i -w -x -G -A -C -q -m -W -d -B -L -M -r --ntasks --nodes --gres --gres-flags --gpus --cpus-per-task " +
				"--cpus-per-gpu --mem --mem-per-cpu --mem-per-gpu --mem-bind --partition --time --mpi --ntasks-per-node --ntasks-per-core " +
				"--ntasks-per-socket --ntasks-per-gpu --tasks-per-node --threads-per-core --gpus-per-node --gpus-per-task --cpu-bind --cpu_bind " +
				"--gpu-bind --hint --output --error --input --job-name --jobid --account --wait --constraint --qos --distribution --nodelist " +
				"--exclude --reservation --dependency --mail-type --mail-user --export",
			sets: "--export", enters: "-D --chdir", others: guessed,
			stops: "--container --container-image --container-name --container-id --environment --multi-prog --bcast --task-prolog --uenv -V",
		},
		"mpirun": mpi, "mpiexec": mpi, "orterun": mpi, "prterun": mpi, "mpiexec.hydra": mpi,
		"mpirun.openmpi": mpi, "mpiexec.openmpi": mpi, "mpirun.mpich": mpi, "mpiexec.mpich": mpi,
	}
})
