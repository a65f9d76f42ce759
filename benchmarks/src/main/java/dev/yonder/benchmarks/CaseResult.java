package dev.yonder.benchmarks;

import java.math.BigDecimal;

/** Yonder's figure for a case, and its peer's. A rank prints it as a line: the fields in order, with tabs between. */
public record CaseResult(String name, String unit, double own, double peer, String peerIs) {
    public void print() {
        System.out.println(String.join("\t", name, unit, "" + own, "" + peer, peerIs));
    }

    static CaseResult decode(String line) {
        String[] cells = line.split("\t", -1);
        return new CaseResult(cells[0], cells[1], Double.parseDouble(cells[2]), Double.parseDouble(cells[3]), cells[4]);
    }

    BigDecimal ratio(int decimals) {
        return Figures.rounded(own / peer, decimals);
    }
}
