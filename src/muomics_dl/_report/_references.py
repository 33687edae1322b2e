"""The papers that the methods may cite, by the words that cite them."""

REFERENCES = {
    "Benjamini and Hochberg 1995": "Benjamini Y, Hochberg Y (1995). Controlling the false "
    "discovery rate: a practical and powerful approach to multiple testing. J R Stat Soc B 57:289.",
    "Bredikhin et al. 2022": "Bredikhin D, Kats I, Stegle O (2022). MUON: multimodal omics "
    "analysis framework. Genome Biol 23:42.",
    "Cox 1972": "Cox DR (1972). Regression models and life-tables. J R Stat Soc B 34:187.",
    "Gu and Zhao 2019": "Gu T, Zhao X (2019). Integrating multi-platform genomic datasets for "
    "kidney renal clear cell carcinoma subtyping using stacked denoising autoencoders. Sci Rep 9.",
    "Hinton and Salakhutdinov 2006": "Hinton GE, Salakhutdinov RR (2006). Reducing the "
    "dimensionality of data with neural networks. Science 313:504.",
    "Johnson et al. 2007": "Johnson WE, Li C, Rabinovic A (2007). Adjusting batch effects in "
    "microarray expression data using empirical Bayes methods. Biostatistics 8:118.",
    "Holm 1979": "Holm S (1979). A simple sequentially rejective multiple test procedure. Scand J "
    "Stat 6:65.",
    "Hubert and Arabie 1985": "Hubert L, Arabie P (1985). Comparing partitions. J Classif 2:193.",
    "Kaplan and Meier 1958": "Kaplan EL, Meier P (1958). Nonparametric estimation from incomplete "
    "observations. J Am Stat Assoc 53:457.",
    "Kapp and Tibshirani 2007": "Kapp AV, Tibshirani R (2007). Are clusters found in one dataset "
    "present in another dataset? Biostatistics 8:9.",
    "Lund et al. 2012": "Lund SP, Nettleton D, McCarthy DJ, Smyth GK (2012). Detecting "
    "differential expression in RNA-sequence data using quasi-likelihood with shrunken dispersion "
    "estimates. Stat Appl Genet Mol Biol 11(5).",
    "McCarthy et al. 2012": "McCarthy DJ, Chen Y, Smyth GK (2012). Differential expression "
    "analysis of multifactor RNA-Seq experiments with respect to biological variation. Nucleic "
    "Acids Res 40:4288.",
    "Monti et al. 2003": "Monti S, Tamayo P, Mesirov J, Golub T (2003). Consensus clustering: a "
    "resampling-based method for class discovery and visualization of gene expression microarray "
    "data. Mach Learn 52:91.",
    "Robinson and Oshlack 2010": "Robinson MD, Oshlack A (2010). A scaling normalization method "
    "for differential expression analysis of RNA-seq data. Genome Biol 11:R25.",
    "Robinson and Smyth 2008": "Robinson MD, Smyth GK (2008). Small-sample estimation of negative "
    "binomial dispersion, with applications to SAGE data. Biostatistics 9:321.",
    "Şenbabaoğlu et al. 2014": "Şenbabaoğlu Y, Michailidis G, Li JZ (2014). Critical limitations "
    "of consensus clustering in class discovery. Sci Rep 4:6207.",
    "Smyth 2004": "Smyth GK (2004). Linear models and empirical Bayes methods for assessing "
    "differential expression in microarray experiments. Stat Appl Genet Mol Biol 3(1).",
    "Subramanian et al. 2005": "Subramanian A, Tamayo P, Mootha VK, et al. (2005). Gene set "
    "enrichment analysis: a knowledge-based approach for interpreting genome-wide expression "
    "profiles. Proc Natl Acad Sci USA 102:15545.",
    "Tibshirani et al. 2001": "Tibshirani R, Walther G, Hastie T (2001). Estimating the number of "
    "clusters in a data set via the gap statistic. J R Stat Soc B 63:411.",
    "Vincent et al. 2010": "Vincent P, Larochelle H, Lajoie I, Bengio Y, Manzagol PA (2010). "
    "Stacked denoising autoencoders: learning useful representations in a deep network with a "
    "local denoising criterion. J Mach Learn Res 11:3371.",
    "Young et al. 2017": "Young JD, Cai C, Lu X (2017). Unsupervised deep learning reveals "
    "prognostically relevant subtypes of glioblastoma. BMC Bioinformatics 18.",
}
