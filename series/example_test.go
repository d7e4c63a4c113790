package series_test

import (
	"fmt"
	"log"
	"os"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/echodag/echodag/series"
)

func ExampleRead() {
	const file = `Quarterly report
Date;Shop;Sales
31.03.2024;North;1.310,5
29.02.2024;North;1.250,0
31.01.2024;North;980,25
`
	table, err := series.Read(strings.NewReader(file))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(table.Names, mat.Col(nil, 0, table.Values))
	for _, note := range table.Notes {
		fmt.Println(note)
	}
	// Output:
	// [Sales] [980.25 1250 1310.5]
	// left out row 1, above the header: "Quarterly report"
	// left out column "Shop", which holds text
	// turned the rows round, since the newest came first
}

func ExampleTimes_Continue() {
	past, err := series.Read(strings.NewReader("Month,Sales\n2024-10,7\n2024-11,9\n"))
	if err != nil {
		log.Fatal(err)
	}
	future := series.Table{Names: past.Names, Values: mat.NewDense(2, 1, []float64{11, 12.5})}
	if future.Time, err = past.Time.Continue(2); err != nil {
		log.Fatal(err)
	}
	if err := future.WriteCSV(os.Stdout); err != nil {
		log.Fatal(err)
	}
	// Output:
	// Month,Sales
	// 2024-12,11
	// 2025-01,12.5
}
