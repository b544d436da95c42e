module github.com/retrysim/retrysim/examples

go 1.26.0

require github.com/retrysim/retrysim v0.0.0

replace github.com/retrysim/retrysim => ../
