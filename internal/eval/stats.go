package eval

import "math"

// An Estimate is a mean over N cases, with its 95% confidence interval.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
	N     int     `json:"n"`
}

const z = 1.959964

// share estimates how often test holds, with Wilson's interval, which stays true near 0 and 1.
func share[T any](items []T, test func(T) bool) Estimate {
	if len(items) == 0 {
		return Estimate{}
	}
	p, n := mean(items, func(item T) float64 { return indicator(test(item)) }).Value, float64(len(items))
	centre, reach := p+z*z/(2*n), z*math.Sqrt(p*(1-p)/n+z*z/(4*n*n))
	return Estimate{p, max(0, (centre-reach)/(1+z*z/n)), min(1, (centre+reach)/(1+z*z/n)), len(items)}
}

// mean has the normal interval. A value of NaN does not count.
func mean[T any](items []T, value func(T) float64) Estimate {
	var n, sum, squares float64
	for _, item := range items {
		if v := value(item); !math.IsNaN(v) {
			n, sum, squares = n+1, sum+v, squares+v*v
		}
	}
	if n == 0 {
		return Estimate{}
	}
	reach := z * math.Sqrt(max(0, squares-sum*sum/n)/max(1, n-1)/n)
	return Estimate{sum / n, sum/n - reach, sum/n + reach, int(n)}
}

// difference estimates that of two shares of the same n cases, from the cases
// that count for only one. The interval is Agresti and Min's.
func difference(gained, lost, n int) Estimate {
	b, c, all := float64(gained)+0.5, float64(lost)+0.5, float64(n)+2
	centre, reach := (b-c)/all, z*math.Sqrt(b+c-(b-c)*(b-c)/all)/all
	return Estimate{float64(gained-lost) / float64(n), max(-1, centre-reach), min(1, centre+reach), n}
}

func indicator(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
