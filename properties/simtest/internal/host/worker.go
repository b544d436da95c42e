package host

// A job is a piece of hosted code that needs a goroutine.
type job interface {
	run()
	cancel()
	String() string
}

// A task is a job with no context.
type task struct {
	what string
	f    func()
}

func (t task) run()           { t.f() }
func (task) cancel()          {}
func (t task) String() string { return t.what }

// A worker is a goroutine that takes one job after another, so that its stack grows only once.
type worker struct {
	jobs chan job
	job  job // the latest
}

func (d *driver) start(j job) {
	d.mu.Lock()
	var w *worker
	if n := len(d.idle); n > 0 {
		w, d.idle = d.idle[n-1], d.idle[:n-1]
	}
	d.mu.Unlock()
	if w == nil {
		w = &worker{jobs: make(chan job, 1)}
		d.workers = append(d.workers, w)
		go d.serve(w)
	}
	d.working.Add(1)
	w.job = j
	w.jobs <- j
}

func (d *driver) serve(w *worker) {
	for j := range w.jobs {
		d.work(j)
		d.mu.Lock()
		d.idle = append(d.idle, w)
		d.mu.Unlock()
	}
}

func (d *driver) work(j job) {
	returned := false
	defer func() {
		if !returned {
			d.fail(panicked(j.String(), recover()))
		}
		d.working.Add(-1)
	}()
	j.run()
	returned = true
}
