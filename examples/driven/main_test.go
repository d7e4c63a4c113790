package main

import "testing"

func TestTheDriverExplainsTheResponse(t *testing.T) {
	informed, blind, err := nrmse(t.Context())
	if err != nil || !(informed < 0.25 && blind > 0.8) {
		t.Errorf("the NRMSE is %v with the driver and %v without, with the error %v", informed, blind, err)
	}
}
