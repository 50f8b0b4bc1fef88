// flags: -Xms64m -Xmx64m
// min heap on HotSpot 17 Serial: about 22 MB
// jars: biojava6-core biojava6-alignment biojava6-forester slf4j-api slf4j-nop
// packages: libbiojava6-java
import java.io.*;
import java.nio.charset.StandardCharsets;
import java.util.*;
import org.biojava.nbio.alignment.*;
import org.biojava.nbio.alignment.Alignments.PairwiseSequenceAlignerType;
import org.biojava.nbio.core.alignment.matrices.SubstitutionMatrixHelper;
import org.biojava.nbio.core.sequence.*;
import org.biojava.nbio.core.sequence.io.FastaReaderHelper;

/** Reads families of genes from FASTA with BioJava, translates some to proteins, and aligns relatives. */
public class BioJavaGenes {
    static final int FAMILIES = 800, MEMBERS = 6, TRANSLATE_EVERY = 8, ALIGN_EVERY = 80, LINE = 60;
    static final Set<String> STOPS = Set.of("TAA", "TAG", "TGA");

    /** Any but a stop codon. */
    static String codon(Random random) {
        char[] bases = new char[3];
        for (int i = 0; i < bases.length; i++) bases[i] = "ACGT".charAt(random.nextInt(4));
        String codon = new String(bases);
        return STOPS.contains(codon) ? codon(random) : codon;
    }

    /** A copy of a gene in which some codons are replaced, and a few lost or gained. */
    static String descendant(List<String> ancestor, Random random) {
        StringBuilder gene = new StringBuilder("ATG");
        for (String codon : ancestor) {
            int fate = random.nextInt(100);
            if (fate < 15) gene.append(codon(random));
            else if (fate < 17) gene.append(codon).append(codon(random));
            else if (fate >= 19) gene.append(codon);
        }
        return gene.append("TAA").toString();
    }

    static String name(int family, int member) { return "family" + family + "." + member; }

    static InputStream fasta(Random random) {
        StringBuilder text = new StringBuilder();
        for (int family = 0; family < FAMILIES; family++) {
            List<String> ancestor = new ArrayList<>();
            for (int left = 120 + random.nextInt(240); left > 0; left--) ancestor.add(codon(random));
            for (int member = 0; member < MEMBERS; member++) {
                String gene = descendant(ancestor, random);
                text.append('>').append(name(family, member)).append('\n');
                for (int at = 0; at < gene.length(); at += LINE)
                    text.append(gene, at, Math.min(at + LINE, gene.length())).append('\n');
            }
        }
        return new ByteArrayInputStream(text.toString().getBytes(StandardCharsets.US_ASCII));
    }

    static String iterate() throws IOException {
        Map<String, DNASequence> genes = FastaReaderHelper.readFastaDNASequence(fasta(new Random(53)));
        long residues = 0, identical = 0, checksum = 0;
        for (int family = 0; family < FAMILIES; family += TRANSLATE_EVERY) {
            List<ProteinSequence> proteins = new ArrayList<>();
            for (int member = 0; member < MEMBERS; member++) {
                DNASequence gene = genes.get(name(family, member));
                ProteinSequence protein = gene.getRNASequence().getProteinSequence();
                proteins.add(protein);
                residues += protein.getLength();
                checksum = checksum * 31 + protein.getSequenceAsString().hashCode() + gene.getGCCount();
            }
            if (family % ALIGN_EVERY != 0) continue;
            for (int member = 1; member < MEMBERS; member++) {
                var type = member % 2 == 0 ? PairwiseSequenceAlignerType.GLOBAL : PairwiseSequenceAlignerType.LOCAL;
                var pair = Alignments.getPairwiseAlignment(proteins.get(0), proteins.get(member), type,
                    new SimpleGapPenalty(), SubstitutionMatrixHelper.getBlosum62());
                identical += pair.getNumIdenticals();
                checksum = checksum * 31 + pair.getTarget().getSequenceAsString().hashCode();
            }
        }
        return "genes " + genes.size() + ", residues " + residues + ", identical " + identical + ", checksum "
            + Long.toHexString(checksum);
    }

    public static void main(String[] args) throws Exception {
        int iterations = args.length > 0 ? Integer.parseInt(args[0]) : 1;
        String first = null;
        for (int i = 1; i <= iterations; i++) {
            long start = System.nanoTime();
            String result = iterate();
            System.err.println("iteration " + i + " " + (System.nanoTime() - start) / 1_000_000 + " ms");
            if (first == null) first = result;
            if (!first.equals(result)) throw new AssertionError(result + " differs from " + first);
        }
        System.out.println(first);
    }
}
